#pragma once

#include <cstddef>

namespace crossjack {

// What a comparison of the store with a scheduler's records found, in runs.
struct AuditCount {
  std::size_t checked = 0;
  std::size_t missing = 0;    // The store lacked them.
  std::size_t corrected = 0;  // The store had them otherwise.
};

}  // namespace crossjack
