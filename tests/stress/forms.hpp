#pragma once

// Gives a draw's data to a model in the draw's form. The compiler finds which forms a model takes.

#include "lowdim/batches.hpp"
#include "lowdim/moments.hpp"
#include "stress/draws.hpp"

namespace lowdim::test {

template <class Model, class... Arguments>
concept Fits = requires(Model& model, const Arguments&... arguments) {
  model.fit(arguments...);
};

/// What `Model` takes, with `large` for its large shapes.
template <class Scalar, class Model>
Scope scope_of(LargeShape large, bool holes = false) {
  using Dense = Strided<Scalar>;
  using Sparse = SparseMap<Scalar, Eigen::RowMajor>;
  return {.paired = Fits<Model, Dense, Dense>,
          .holes = holes,
          .weights = Fits<Model, Dense, Weights> || Fits<Model, Dense, Dense, Weights>,
          .sparse = Fits<Model, Sparse> || Fits<Model, Sparse, Dense>,
          .batches = Fits<Model, Batches> || Fits<Model, Batches, Batches>,
          .moments = Fits<Model, Moments<Scalar>> || Fits<Model, PairedMoments<Scalar>>,
          .large = large};
}

/// Cuts the rows anew in each pass.
template <class Scalar>
Batches batches_of(const Laid<Scalar>& view, Draw& draw) {
  return {(*view).cols(), [&view, &draw](const auto& take) {
            cut_unevenly((*view).rows(), draw.variations,
                         [&](Index first, Index count) { take(view.rows(first, count)); });
          }};
}

/// Adds runs of rows to either of two sums, and merges those.
template <class Sums, class... Views>
Sums moments_of(Draw& draw, const Views&... views) {
  Sums sums;
  Sums others;
  cut_unevenly(draw.X.rows(), draw.variations, [&](Index first, Index count) {
    std::optional<Weights> weights;
    if (draw.is_weighted) weights = draw.weights_of(first, count);
    (draw.variations.one_in(3) ? others : sums).add(views.rows(first, count)..., weights);
  });
  sums.merge(others);
  return sums;
}

template <class Model, class... Views>
void fit_rows(const Draw& draw, Model& model, const Views&... views) {
  if constexpr (Fits<Model, Views..., Weights>) {
    if (draw.is_weighted) return static_cast<void>(model.fit(views..., Weights{draw.weights}));
  }
  expect(!draw.is_weighted, "the model takes weights with some forms of rows and not with this one");
  model.fit(views...);
}

/// Fits a model to X, or to X and Y, which must throw if and as the limits say. True if there is a model to check.
template <class Model, class Scalar, class... Second>
bool fits(Draw& draw, Model& model, const Laid<Scalar>& X, const Laid<Second>&... Y) {
  using Sums = std::conditional_t<sizeof...(Y) == 0, Moments<Scalar>, PairedMoments<Scalar>>;
  const bool has_model = draw.accepts([&] {
    if constexpr (Fits<Model, SparseMap<Scalar, Eigen::RowMajor>, Strided<Second>...>) {
      if (draw.form == Form::sparse) {
        return SparseLaid<Scalar>(draw.X, draw.sparse_layout()).visit([&](const auto& rows) {
          fit_rows(draw, model, rows, *Y...);
        });
      }
    }
    if constexpr (Fits<Model, Batches> || Fits<Model, Batches, Batches>) {
      if (draw.form == Form::batches) return fit_rows(draw, model, batches_of(X, draw), batches_of(Y, draw)...);
    }
    if constexpr (Fits<Model, Sums>) {
      if (draw.form == Form::moments) return static_cast<void>(model.fit(moments_of<Sums>(draw, X, Y...)));
    }
    fit_rows(draw, model, *X, *Y...);
  });
  expect(model.is_fitted() == has_model, "is_fitted is wrong");
  if (has_model) draw.record(model.report().solver);
  return has_model;
}

/// `call` on the draw's X, which is sparse if the draw asks so and `call` takes that.
template <class Scalar, class Call>
MatrixXd answer(Draw& draw, const Laid<Scalar>& X, const Call& call) {
  if constexpr (std::is_invocable_v<Call, SparseMap<Scalar, Eigen::RowMajor>>) {
    if (draw.asks_sparse) return sound(SparseLaid<Scalar>(draw.X, draw.sparse_layout()).visit(call));
  }
  return sound(call(*X));
}

template <class Scalar, class Model>
MatrixXd scores_of(Draw& draw, const Model& model, const Laid<Scalar>& X) {
  return answer(draw, X, [&](const auto& rows) -> decltype(model.transform(rows)) { return model.transform(rows); });
}

template <class Scalar, class Model>
MatrixXd predictions_of(Draw& draw, const Model& model, const Laid<Scalar>& X) {
  return answer(draw, X, [&](const auto& rows) -> decltype(model.predict(rows)) { return model.predict(rows); });
}

}  // namespace lowdim::test
