#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "lowdim/detail/data/input.hpp"
#include "lowdim/detail/model/output.hpp"
#include "lowdim/progress.hpp"
#include "lowdim/report.hpp"
#include "lowdim/selection/component_count.hpp"

namespace lowdim::detail {

/// What `{}` converts to best, so that `Model({})` is the default model and not an ambiguous call.
enum class Defaults {};

#ifdef LOWDIM_COMPILED
/// Matrices pass between a program and the compiled library, so both must allocate and index them alike. Only the
/// library's own settings are defined, and a program with others, such as from another -march, fails to link.
template <int Alignment, int UsesPlainMalloc, class IndexType>
bool compile_lowdim_with_the_same_flags();
#define LOWDIM_SETTINGS \
  compile_lowdim_with_the_same_flags<EIGEN_DEFAULT_ALIGN_BYTES, EIGEN_MALLOC_ALREADY_ALIGNED, Index>
inline const bool has_same_flags = LOWDIM_SETTINGS();
#endif

/// One of the things that a model learned, for saving it.
using Field =
    std::variant<bool*, Index*, double*, Vector<float>*, Vector<double>*, Matrix<float>*, Matrix<double>*, Spectrum*>;
using FieldVisitor = FunctionRef<void(const char* name, Field field)>;

/// What every estimator is: its options and, once fitted, a report and a state that never changes, which copies share.
/// docs/architecture.md says what a `State` provides.
template <Real Scalar, class Options, template <class> class StateOf>
class Estimator {
 public:
  /// The scores of the rows of X: N x L.
  [[nodiscard]] Matrix<Scalar> transform(const Rows& X) const { return mapped<true>("transform", X); }

  /// The rows that the scores Z stand for, in the data's units: N x D.
  [[nodiscard]] Matrix<Scalar> inverse_transform(const Rows& Z) const { return mapped<false>("inverse_transform", Z); }

  /// The same into a matrix, map or block. An owning matrix is resized if its shape is wrong.
  template <OutputOf<Scalar> Out>
  void transform_into(const Rows& X, Out&& out) const {
    map_into<true>("transform_into", X, out);
  }
  template <OutputOf<Scalar> Out>
  void inverse_transform_into(const Rows& Z, Out&& out) const {
    map_into<false>("inverse_transform_into", Z, out);
  }

  /// As they were given: a rule stays a rule, and what was unset stays so.
  [[nodiscard]] const Options& options() const { return options_; }

  /// For this model's later calls; 0 takes OpenMP's count.
  void set_n_threads(int count) {
    call("set_n_threads").check_threads(count);
    options_.n_threads = count;
  }

  /// Until it is, whatever needs the fit throws `NotFitted`. A model that was moved from is not.
  [[nodiscard]] bool is_fitted() const { return state_ != nullptr; }

  /// The route that the fit took, and anything worth knowing about it.
  [[nodiscard]] const Report& report() const { return require_fit("report"), report_; }

  /// D and L: the columns that `transform` takes and returns.
  [[nodiscard]] Index n_features() const { return require_fit("n_features"), n_features_; }
  [[nodiscard]] Index n_components() const { return require_fit("n_components"), n_components_; }

  /// The model's summary, the route taken and any notes.
  friend std::ostream& operator<<(std::ostream& out, const Estimator& model) { return model.print(out), out; }

  Estimator(const Estimator&) = default;
  Estimator(Estimator&&) noexcept = default;
  Estimator& operator=(const Estimator& other) { return this == &other ? *this : *this = Estimator(other); }
  Estimator& operator=(Estimator&&) noexcept = default;

 protected:
  using State = StateOf<Scalar>;

  Estimator(std::string_view name, Options options) : name_(name), options_(std::move(options)) {}

  /// For messages about a method of this model.
  [[nodiscard]] Call call(std::string_view method) const { return {name_, method, options_.feature_names}; }

  [[nodiscard]] const State& state(std::string_view method) const { return require_fit(method), *state_; }

  /// Returns `std::invoke(ask, state, rows of X, call)`, with the model's threads.
  template <class Ask>
  auto with_rows(std::string_view method, const Rows& X, const Ask& ask) const;

  /// Fits one view or two, and if `scores` is set returns `transform(x)`. If it throws, the model is as it was.
  Matrix<Scalar> learn(const Input& x, const Input* y, const std::optional<Weights>& weights, bool scores);

  /// Becomes a model with that state, which lists only what was learned.
  void take(State state, Report report, std::string_view method);

  /// Keeps only the leading components, for a `State` with `truncated(count, options)`.
  LOWDIM_LAZY void truncate(const ComponentCount& n_components);

  /// `Model`, in another scalar, with what this one learned.
  template <class Model>
  [[nodiscard]] Model converted() const {
    Model model(options_);
    model.take_fields(*this);
    return model;
  }

 private:
  template <Real, class, template <class> class>
  friend class Estimator;
  friend struct ModelFile;

  void require_fit(std::string_view method) const {
    if (!is_fitted()) call(method).template fail<NotFitted>("the model is not fitted; call fit first");
  }

  /// Scores do not have the features' names.
  template <bool Encodes>
  Call call_for(std::string_view method) const {
    return require_fit(method), Encodes ? call(method) : Call{name_, method};
  }

  template <bool Encodes>
  Matrix<Scalar> mapped(std::string_view method, const Rows& from) const {
    const Call caller = call_for<Encodes>(method);
    const MatrixView rows = from.samples(Encodes ? n_features_ : n_components_, caller);
    Matrix<Scalar> result = allocate<Scalar>(rows.rows(), Encodes ? n_components_ : n_features_);
    Encodes ? encode(into(result), rows, caller) : decode(into(result), rows, caller);
    return result;
  }

  template <bool Encodes, class Out>
  void map_into(std::string_view method, const Rows& from, Out& out) const {
    const Call caller = call_for<Encodes>(method);
    const MatrixView rows = from.samples(Encodes ? n_features_ : n_components_, caller);
    write_into<Scalar>(
        out, rows.rows(), Encodes ? n_components_ : n_features_, rows, caller,
        [&](const Target<Scalar>& to) { Encodes ? encode(to, rows, caller) : decode(to, rows, caller); });
  }

  void encode(const Target<Scalar>& scores, const MatrixView& rows, const Call& caller) const;
  void decode(const Target<Scalar>& rows, const MatrixView& scores, const Call& caller) const;
  void print(std::ostream& out) const;
  void take_fields(const Estimator<float, Options, StateOf>& other);
  void take_fields(const Estimator<double, Options, StateOf>& other);
  void read_fields(FieldVisitor read) const;
  bool restore(FieldVisitor fill, Report report);  ///< Returns false, and stays unfitted, if the fields do not agree.
  void commit(std::shared_ptr<const State> state, Report report) noexcept;

  std::string_view name_;
  Options options_;
  std::shared_ptr<const State> state_;
  Report report_;
  Index n_features_ = 0;
  Index n_components_ = 0;
};

}  // namespace lowdim::detail
