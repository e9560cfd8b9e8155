#pragma once

#include <string>
#include "base/units.h"

namespace crossjack {

// What a comparison of the store with a scheduler's records found, in runs.
struct AuditCount {
  std::size_t checked = 0;
  std::size_t missing = 0;    // The store lacked them.
  std::size_t corrected = 0;  // The store had them otherwise.

  void operator+=(const AuditCount& more) {
    checked += more.checked;
    missing += more.missing;
    corrected += more.corrected;
  }
};

// The same, as the server last stored it.
struct AuditResult {
  std::string scheduler;
  Timestamp time = 0;
  double checked_runs = 0;
  double missing_runs = 0;
  double corrected_runs = 0;
};

}  // namespace crossjack
