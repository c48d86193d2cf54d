#pragma once

// Fitting across the ranks of an MPI communicator. Link with MPI to use it.

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <exception>
#include <mpi.h>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/data/input.hpp"
#include "lowdim/detail/data/scatter.hpp"

namespace lowdim {
namespace detail {

/// Collective steps that cannot hang. Each starts with a roll call, and a rank that has thrown answers the next
/// roll call with its failure, so all ranks leave the fit at the same step and with the same error.
class Ranks {
 public:
  explicit Ranks(MPI_Comm communicator) : communicator_(communicator) { MPI_Comm_rank(communicator, &rank_); }

  static Call call() { return {"mpi", "fit"}; }

  /// The least and the greatest of the ranks' values.
  [[nodiscard]] std::array<Index, 2> range_of(Index value) const {
    const Roll roll = roll_call(false, value);
    if (roll.first_failed != INT_MAX) throw OtherRankFailed{roll.first_failed};
    return {roll.least, roll.greatest};
  }

  void require_same(Index value, const char* what) const {
    const auto range = range_of(value);
    if (range[0] != range[1]) call().fail<InvalidOption>("the ranks differ in ", what, "; all must compute alike");
  }

  /// One rank adds and the others copy, which gives every rank the same bits.
  void sum(std::span<double> values) const {
    require_same(std::ssize(values), "their options");
    for (std::size_t start = 0; start < values.size(); start += INT_MAX) {
      double* part = values.data() + start;
      const auto count = static_cast<int>(std::min<std::size_t>(INT_MAX, values.size() - start));
      MPI_Reduce(rank_ == 0 ? MPI_IN_PLACE : part, rank_ == 0 ? part : nullptr, count, MPI_DOUBLE, MPI_SUM, 0,
                 communicator_);
      MPI_Bcast(part, count, MPI_DOUBLE, 0, communicator_);
    }
  }

  /// Runs `work` on every rank. If it throws on any, the first such rank's error is thrown on all.
  void together(FunctionRef<void()> work) const {
    std::exception_ptr own;
    int first_failed = 0;
    try {
      work();
      require_same(-1, "their options");
      return;
    } catch (const OtherRankFailed& other) {
      first_failed = other.rank;
    } catch (...) {
      own = std::current_exception();
      first_failed = roll_call(true, 0).first_failed;
    }
    Failure failure = rank_ == first_failed ? describe(own) : Failure{};
    MPI_Bcast(&failure, sizeof failure, MPI_BYTE, first_failed, communicator_);
    const std::string message = concat(failure.message.data(), " (on rank ", first_failed, ")");
    throw_kind<InvalidOption, InvalidData, NotConverged, Cancelled, FileError>(failure.kind, message);
    if (own) std::rethrow_exception(own);
    throw Error(message);
  }

 private:
  struct OtherRankFailed {
    int rank;
  };

  struct Roll {
    int first_failed;
    Index least;
    Index greatest;
  };

  /// Of fixed size, so that reporting it needs no memory.
  struct Failure {
    int kind = -1;
    std::array<char, 1024> message = {};
  };

  [[nodiscard]] Roll roll_call(bool failed, Index value) const {
    std::array<std::int64_t, 3> least{failed ? rank_ : INT_MAX, value, -value};
    MPI_Allreduce(MPI_IN_PLACE, least.data(), 3, MPI_INT64_T, MPI_MIN, communicator_);
    return {static_cast<int>(least[0]), least[1], -least[2]};
  }

  static Failure describe(const std::exception_ptr& error) {
    Failure failure;
    constexpr std::string_view message = "mpi::fit: an exception of an unknown type";
    try {
      std::rethrow_exception(error);
    } catch (const std::exception& thrown) {
      failure.kind = kind_of<InvalidOption, InvalidData, NotConverged, Cancelled, FileError>(thrown);
      std::string_view(thrown.what()).copy(failure.message.data(), failure.message.size() - 1);
    } catch (...) {
      message.copy(failure.message.data(), message.size());
    }
    return failure;
  }

  template <class... Kinds>
  static int kind_of(const std::exception& error) {
    const std::array matches{(dynamic_cast<const Kinds*>(&error) != nullptr)...};
    return static_cast<int>(std::find(matches.begin(), matches.end(), true) - matches.begin());
  }

  template <class... Kinds>
  static void throw_kind(int kind, const std::string& message) {
    int position = 0;
    ((position++ == kind ? throw Kinds(message) : void()), ...);
  }

  MPI_Comm communicator_;
  int rank_ = 0;
};

/// This rank's rows. A rank with none need not know the width.
class RankRows final : public RowSource {
 public:
  RankRows(const MatrixView& rows, const std::optional<Weights>& weights, const Ranks& ranks)
      : roots_(weights ? weights->roots(rows.rows(), Ranks::call()) : Vector<double>()),
        rows_(rows.weighted(data_or_null(roots_))),
        ranks_(ranks),
        cols_(ranks.range_of(rows.rows() > 0 ? rows.cols() : 0)[1]) {
    if (rows.rows() > 0 && rows.cols() != cols_) {
      Ranks::call().fail<InvalidData>("the rows have ", rows.cols(), " columns but another rank's have ", cols_);
    }
  }

  [[nodiscard]] Index cols() const override { return cols_; }

  void for_each_batch(Visitor visit) const override {
    if (rows_.rows() > 0) visit(rows_);
  }

  void combine(std::span<double> sums) const override { ranks_.sum(sums); }

 private:
  Vector<double> roots_;
  MatrixView rows_;
  const Ranks& ranks_;
  Index cols_;
};

/// Each rank repeats the small computations, so they must round alike: on the same instruction set and thread count.
template <class Model>
Model& fit_on_ranks(Model& model, MPI_Comm communicator, FunctionRef<void(Model&, const Ranks&)> fit) {
  const Ranks ranks(communicator);
  std::optional<Model> fitted;
  ranks.together([&] {
    fitted.emplace(model.options());
    ranks.require_same(static_cast<Index>(active_instruction_set()), "their CPUs' instruction sets");
    ranks.require_same(model.options().n_threads, "n_threads");
    if constexpr (requires { model.options().seed; }) {
      ranks.require_same(Random(model.options().seed).below(INT_MAX), "seed");
    }
    const ThreadScope threads(static_cast<int>(ranks.range_of(threads_for(1e18))[0]));
    fit(*fitted, ranks);
  });
  return model = std::move(*fitted);
}

}  // namespace detail

namespace mpi {

/// Fits `model` to the rows that all ranks hold together; every rank gets the same model. All ranks must call it,
/// with the same options. An error on any rank is thrown on all, and leaves every model as it was.
template <class Model, DenseInput Data>
Model& fit(Model& model, MPI_Comm communicator, const Data& X_local, const std::optional<Weights>& weights = {}) {
  return detail::fit_on_ranks<Model>(model, communicator, [&](Model& fitted, const detail::Ranks& ranks) {
    const detail::Input<Data> x(X_local);
    fitted.fit(detail::RankRows(x.view(), weights, ranks));
  });
}

/// The same for a model of two views. Y may be a vector.
template <class Model, DenseInput XData, DenseInput YData>
Model& fit(Model& model, MPI_Comm communicator, const XData& X_local, const YData& Y_local,
           const std::optional<Weights>& weights = {}) {
  return detail::fit_on_ranks<Model>(model, communicator, [&](Model& fitted, const detail::Ranks& ranks) {
    const detail::Input<XData> x(X_local);
    const detail::Input<YData> y_input(Y_local);
    const detail::MatrixView y = X_local.rows() == Y_local.rows() ? y_input.view() : detail::responses_of(y_input);
    detail::check_same_rows(X_local.rows(), y.rows(), detail::Ranks::call());
    const detail::RankRows x_rows(x.view(), weights, ranks);
    fitted.fit(x_rows, detail::RankRows(y, weights, ranks));
  });
}

}  // namespace mpi
}  // namespace lowdim
