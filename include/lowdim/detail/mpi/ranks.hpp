#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <exception>
#include <mpi.h>
#include <span>
#include <string>
#include <string_view>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/errors.hpp"

namespace lowdim::detail {

/// Collective steps that cannot hang. Each starts with a roll call, and a rank that has thrown answers the next
/// roll call with its failure, so all ranks leave the fit at the same step and with the same error.
class Ranks {
 public:
  /// Works on a duplicate of the communicator, whose errors come back as codes whatever the user's handler does.
  LOWDIM_LAZY explicit Ranks(MPI_Comm communicator) {
    const auto holds = [](const auto& query) {
      int flag = 0;
      check(query(&flag));
      return flag != 0;
    };
    if (!holds(MPI_Initialized) || holds(MPI_Finalized))
      call().fail<InvalidOption>("MPI is not running; call it between MPI_Init and MPI_Finalize");
    if (communicator == MPI_COMM_NULL)
      call().fail<InvalidOption>("the communicator is null; call it only on a group's members");
    if (holds([&](int* flag) { return MPI_Comm_test_inter(communicator, flag); }))
      call().fail<InvalidOption>("it is an inter-communicator; give one group, as from MPI_Intercomm_merge");
    check(MPI_Comm_rank(communicator, &rank_));
    check(MPI_Comm_size(communicator, &count_));
    check(MPI_Comm_dup(communicator, &communicator_));
    check(MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN));
  }
  ~Ranks() { MPI_Comm_free(&communicator_); }
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  static Call call() { return {"mpi", "fit"}; }

  std::size_t own() const { return static_cast<std::size_t>(rank_); }
  std::size_t count() const { return static_cast<std::size_t>(count_); }

  /// The least and the greatest of the ranks' values.
  std::array<Index, 2> range_of(Index value) const {
    const Roll roll = roll_call(false, value);
    if (roll.first_failed != INT_MAX) throw OtherRankFailed{roll.first_failed};
    return {roll.least, roll.greatest};
  }

  LOWDIM_LAZY void require_same(Index value, std::string_view what) const {
    const auto range = range_of(value);
    if (range[0] != range[1]) call().fail<InvalidOption>("the ranks differ in ", what, "; all must compute alike");
  }

  /// The sum over the ranks. One rank adds and the others copy, which gives every rank the same bits.
  LOWDIM_LAZY void operator()(std::span<double> values) const {
    require_same(static_cast<Index>(values.size()), "their options, or their rules for n_components");
    for (std::size_t start = 0; start < values.size(); start += INT_MAX) {
      double* part = values.data() + start;
      const auto count = static_cast<int>(std::min<std::size_t>(INT_MAX, values.size() - start));
      check(MPI_Reduce(rank_ == 0 ? MPI_IN_PLACE : part, rank_ == 0 ? part : nullptr, count, MPI_DOUBLE, MPI_SUM, 0,
                       communicator_));
      check(MPI_Bcast(part, count, MPI_DOUBLE, 0, communicator_));
    }
  }

  /// Runs `work` on every rank. If it throws on any, the first such rank's error is thrown on all.
  LOWDIM_LAZY void together(FunctionRef<void()> work) const {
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
    check(MPI_Bcast(&failure, sizeof failure, MPI_BYTE, first_failed, communicator_));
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

  LOWDIM_LAZY static void check(int code) {
    if (code == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text = {};
    int length = 0;
    MPI_Error_string(code, text.data(), &length);
    call().fail<Error>("an MPI call failed with code ", code, ": ", text.data());
  }

  Roll roll_call(bool failed, Index value) const {
    std::array<std::int64_t, 3> least{failed ? rank_ : INT_MAX, value, -value};
    check(MPI_Allreduce(MPI_IN_PLACE, least.data(), 3, MPI_INT64_T, MPI_MIN, communicator_));
    return {static_cast<int>(least[0]), static_cast<Index>(least[1]), static_cast<Index>(-least[2])};
  }

  LOWDIM_LAZY static Failure describe(const std::exception_ptr& error) {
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

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int count_ = 0;
};

}  // namespace lowdim::detail
