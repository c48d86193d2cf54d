#pragma once

#include <memory>
#include <utility>

#include "lowdim/types.hpp"

namespace lowdim::detail {

/// Keeps alive whatever views point into. Its copies share what it holds so far.
class Owners {
 public:
  template <class Value>
  LOWDIM_OUTLINE const Value& add(Value value) {
    const auto link = std::make_shared<const std::pair<Value, Owners>>(std::move(value), *this);
    last_ = link;
    return link->first;
  }

 private:
  std::shared_ptr<const void> last_;
};

}  // namespace lowdim::detail
