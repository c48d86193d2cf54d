#pragma once

#include <concepts>
#include <utility>

namespace lowdim::detail {

template <class Signature>
class FunctionRef;

/// A reference to a callable, for parameters. Unlike std::function it never allocates, and unlike a template
/// parameter it lets the callee be compiled once.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  FunctionRef() = default;

  template <std::invocable<Args...> Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const Callable*>(erased))(std::forward<Args>(args)...);
        }) {}

  explicit operator bool() const { return invoke_ != nullptr; }

  Result operator()(Args... args) const { return invoke_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_ = nullptr;
  Result (*invoke_)(const void*, Args...) = nullptr;
};

}  // namespace lowdim::detail
