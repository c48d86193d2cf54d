#pragma once

#include <concepts>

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
  FunctionRef(const Callable& callable) : callable_(&callable), invoke_(call<Callable>) {}

  explicit operator bool() const { return invoke_ != nullptr; }

  Result operator()(Args... args) const { return invoke_(callable_, static_cast<Args&&>(args)...); }

 private:
  template <class Callable>
  static Result call(const void* erased, Args... args) {
    return (*static_cast<const Callable*>(erased))(static_cast<Args&&>(args)...);
  }

  const void* callable_ = nullptr;
  Result (*invoke_)(const void*, Args...) = nullptr;
};

}  // namespace lowdim::detail
