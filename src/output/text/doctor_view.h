#pragma once

#include <string>
#include <vector>

namespace crossjack::views {

struct Check {
  enum class Status { good, skipped, broken };

  std::string link;
  Status status = Status::good;
  std::string finding;
  std::string fix;  // Of a broken one.
};

std::string checks_text(const std::vector<Check>& checks, bool colour);
std::string checks_json(const std::vector<Check>& checks);

}  // namespace crossjack::views
