#pragma once

// A trained network with the scaling around it, applied to any number of rows.

#include <algorithm>

#include "lowdim/detail/autoencoder/loss.hpp"
#include "lowdim/detail/autoencoder/network.hpp"
#include "lowdim/detail/model/affine_map.hpp"

namespace lowdim::detail {

/// Throws for the first cell outside [0, 1].
inline void check_unit_interval(const MatrixView& rows, const Call& call) {
  const Index height = std::max<Index>(16, 65536 / rows.cols());
  for (Index start = 0; start < rows.rows(); start += height) {
    const Matrix<double> cells =
        to_matrix<double>(rows.row_range(nth_range(start / height, height, rows.rows())).transposed());
    if (cells.minCoeff() >= 0 && cells.maxCoeff() <= 1) continue;
    Index i = 0;
    while (cells(i) >= 0 && cells(i) <= 1) ++i;
    call.fail<InvalidData>(
        "row ", start + i / rows.cols(), ", ", call.column(i % rows.cols()), " is ", cells(i),
        ", but the Bernoulli loss needs values in [0, 1]; rescale the data, or use Loss::squared_error");
  }
}

template <Real Scalar>
struct Codec {
  Vector<double> mean = {};
  Vector<double> scale = {};  ///< The same for all columns, so that the loss is in the data's units; 0 if constant.
  Vector<Scalar> parameters = {};

  Architecture net = {};
  Loss loss = Loss::squared_error;
  Vector<double> inverse_scale = {};

  [[nodiscard]] MatrixView standardized(const MatrixView& rows) const {
    return rows.shifted(mean.data()).scaled(inverse_scale.data());
  }

  [[nodiscard]] Matrix<Scalar> encode(const MatrixView& rows, const Call& call) const {
    return map(standardized(rows), net.encoder(), nullptr, nullptr, call);
  }

  [[nodiscard]] Matrix<Scalar> decode(const MatrixView& codes, const Call& call) const {
    return map(codes, net.decoder(), output_factor(), output_offset(), {call.owner, call.method});
  }

  /// The mean of ‖x - decode(encode(x))‖².
  [[nodiscard]] double reconstruction_error(const MatrixView& rows, const Call& call) const {
    if (rows.rows() == 0) call.fail<InvalidData>("the input has 0 rows; a mean needs at least 1");
    Vector<double> squares = Vector<double>::Zero(rows.rows());
    for_each_output(standardized(rows), {0, net.layers()}, call, [&](Range block, const MatrixView& outputs) {
      constexpr Index width = 128;  // Wide rows are compared in parts that stay in cache.
      for (Index part = 0; part * width < rows.cols(); ++part) {
        const Range cols = nth_range(part, width, rows.cols());
        Matrix<double> errors = to_matrix<double>(rows.shifted(output_offset()).block(block, cols));
        errors -= to_matrix<double>(outputs.scaled(output_factor()).col_range(cols));
        MatrixView(errors).transposed().add_sums(nullptr, &squares(block.start));
      }
    });
    const double error = squares.mean();
    if (!is_finite(static_cast<Scalar>(error))) reject_input(rows, call);
    return error;
  }

 private:
  /// A Bernoulli network's outputs are in the data's units already.
  [[nodiscard]] const double* output_factor() const { return loss == Loss::bernoulli ? nullptr : scale.data(); }
  [[nodiscard]] const double* output_offset() const { return loss == Loss::bernoulli ? nullptr : mean.data(); }

  /// Sends rows through some layers, and visits the results a block of rows at a time, from any thread.
  void for_each_output(const MatrixView& rows, Range layers, const Call& call,
                       FunctionRef<void(Range, const MatrixView&)> visit) const {
    const Index height = std::clamp<Index>((Index{1} << 22) / net.widths.maxCoeff(), 16, 384);
    const Index blocks = ceil_div(rows.rows(), height);
    const Index parts = std::min(blocks, threads_for(volume(rows.rows(), parameters.size())));
    std::atomic<bool> finite = true;
    parallel_for(parts, parts, [&](Index part) {
      NetworkPass<Scalar> pass(net, layers, std::min(height, rows.rows()));
      for (Index number = part; number < blocks; number += parts) {
        const Range block = nth_range(number, height, rows.rows());
        const Target<Scalar> inputs = pass.inputs(block.size);
        const Target<Scalar> outputs = pass.outputs(block.size);
        copy_to(rows.row_range(block).transposed(), inputs.data, inputs.col_stride);
        if (!adjust_columns(inputs, nullptr, nullptr)) finite = false;  // An activation could hide a bad cell.
        pass.forward(parameters, block.size);
        for (Index j = 0; loss == Loss::bernoulli && layers.end() == net.layers() && j < block.size; ++j) {
          elementwise<Scalar>(outputs.rows, Activate<Scalar>{&outputs(0, j), Activation::sigmoid});
        }
        visit(block, outputs.view().transposed());
      }
    });
    if (!finite) reject_input(rows, call);
  }

  [[nodiscard]] Matrix<Scalar> map(const MatrixView& rows, Range layers, const double* factor, const double* offset,
                                   const Call& call) const {
    Matrix<Scalar> result = allocate<Scalar>(rows.rows(), net.widths(layers.end()));
    std::atomic<bool> finite = true;
    for_each_output(rows, layers, call, [&](Range block, const MatrixView& outputs) {
      const Target<Scalar> part = into(result.middleRows(block.start, block.size));
      copy_to(outputs, part.data, result.rows());
      if (!adjust_columns(part, factor, offset)) finite = false;
    });
    if (!finite) reject_input(rows, call);
    return result;
  }
};

}  // namespace lowdim::detail
