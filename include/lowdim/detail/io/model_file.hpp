#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "lowdim/detail/data/running_scatter.hpp"
#include "lowdim/detail/io/fields.hpp"
#include "lowdim/detail/model/estimator.hpp"
#include "lowdim/moments.hpp"

namespace lowdim::detail {

inline constexpr int format_version = 1;

template <class Model>
inline constexpr const char* scalar_name = nullptr;

template <template <class> class Model, Real Scalar>
inline constexpr const char* scalar_name<Model<Scalar>> = sizeof(Scalar) == 8 ? "double" : "float";

/// Turns a model into the tensors of its file, and back.
struct ModelFile {
  template <Real Scalar, class Options, template <class> class State>
  static std::string_view name_of(const Estimator<Scalar, Options, State>* model) {
    return model->name_;
  }
  template <Real Scalar>
  static std::string_view name_of(const Moments<Scalar>* /*moments*/) {
    return "Moments";
  }
  template <Real Scalar>
  static std::string_view name_of(const PairedMoments<Scalar>* /*moments*/) {
    return "PairedMoments";
  }

  template <class Model>
  static std::string type_name() {
    const Model model;
    return concat(name_of(&model), '<', scalar_name<Model>, '>');
  }

  template <Real Scalar, class Options, template <class> class State>
  static void write(const Estimator<Scalar, Options, State>& model, const FieldWriter& field) {
    model.read_fields(
        [&](const char* name, Field value) { std::visit([&](const auto* typed) { field(name, *typed); }, value); });
    Options options = model.options();
    if constexpr (requires { options.n_components.is_rule(); }) {
      if (options.n_components.is_rule()) options.n_components = model.n_components();
    }
    field("options", options);
    field("report", model.report());
  }

  template <Real Scalar, class Options, template <class> class State>
  static void read(Estimator<Scalar, Options, State>& model, const FieldReader& field) {
    Report report;
    field("options", model.options_);
    field("report", report);
    const auto fill = [&](const char* name, Field value) {
      std::visit([&](auto* typed) { field(name, *typed); }, value);
    };
    field.require(model.restore(fill, std::move(report)), "the model", "has parts that do not fit together");
  }

  template <class Model>
  requires requires(Model moments) { moments.scatter(); }
  static void write(const Model& moments, const FieldWriter& field) {
    Matrix<double> scatter = moments.scatter().lower();
    mirror_lower(scatter);
    field("scatter", scatter);
    field("columns", moments.scatter().columns());
    field("smoothing", moments.smoothing());
    const RemovalRecord& record = moments.running().record;
    if (moments.n_samples() > 0) field("peak_squares", record.peak_squares);
    if (moments.n_samples() > 0) field("peak_weight", record.peak_weight);
    if (!record.bits.words.empty()) field("bit_sums", record.bits.words);
    if constexpr (requires { moments.n_x_features(); }) field("n_x_features", moments.n_x_features());
  }

  template <class Model>
  requires requires(Model moments) { moments.scatter(); }
  static void read(Model& moments, const FieldReader& field) {
    Matrix<double> scatter;
    ColumnSummary columns;
    field("scatter", scatter);
    field("columns", columns);
    const Index width = columns.mean.size();
    field.require(has_shape(scatter, width, width) && columns.is_consistent(), "the moments",
                  "have parts that do not fit together");
    moments.x_cols_ = width;
    if constexpr (requires { moments.n_x_features(); }) {
      field("n_x_features", moments.x_cols_);
      field.require(width == 0 ? moments.x_cols_ == 0 : moments.x_cols_ > 0 && moments.x_cols_ < width, "n_x_features",
                    "is out of range");
    }
    field("smoothing", moments.own().scatter.smoothing);
    field.require(moments.smoothing() >= 0, "smoothing", "is out of range");
    RemovalRecord record = read_record(width, field);
    if (width > 0) moments.own().add_group(columns, scatter, std::move(record), {"", "load"});
  }

  /// Files from before rows could be removed have none.
  LOWDIM_LAZY static RemovalRecord read_record(Index width, const FieldReader& field) {
    std::optional<Vector<double>> squares;
    std::optional<double> weight;
    std::optional<std::vector<BitSums::Word>> words;
    field("peak_squares", squares);
    field("peak_weight", weight);
    field("bit_sums", words);
    field.require((!squares || squares->size() == width) && (!words || length_of(*words) == 3 * width), "the moments",
                  "have parts that do not fit together");
    return {squares.value_or(Vector<double>()), weight.value_or(0), {words.value_or(std::vector<BitSums::Word>())}};
  }

  template <class Model>
  static TensorFile from_model(const Model& model, const Call& call) {
    TensorFile file{{{"format", "lowdim"}, {"version", std::to_string(format_version)}, {"model", type_name<Model>()}},
                    {}};
    write(model, FieldWriter(file, call));
    return file;
  }

  template <class Model>
  static Model to_model(TensorFile file, const Call& call) {
    if (file.metadata["version"] != std::to_string(format_version))
      call.fail<FileError>("the file has format version ", file.metadata["version"], ", newer than this lowdim's ",
                           format_version, "; upgrade lowdim");
    if (file.metadata["model"] != type_name<Model>())
      call.fail<FileError>("the file holds the wrong model: ", file.metadata["model"], ", not ", type_name<Model>(),
                           "; load it as that");
    Model model;
    TensorFile additions;
    for_each_addition(&model, name_of(&model), FieldWriter(additions, call));
    file.tensors.merge(additions.tensors);  // Only those that the file lacks.
    try {
      read(model, FieldReader(file, call));
    } catch (const FileError&) {
      throw;
    } catch (const Error& error) {
      call.fail<FileError>("the file is damaged: ", error.what());
    }
    return model;
  }
};

}  // namespace lowdim::detail
