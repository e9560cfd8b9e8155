#pragma once

#include <string>

namespace crossjack {

// One line of `crossjack doctor`.
struct Check {
  enum class Status { good, skipped, broken };

  std::string link;
  Status status = Status::good;
  std::string finding;
  std::string fix;  // Of a broken one.
};

}  // namespace crossjack
