#pragma once

#include <string>
#include <vector>
#include "model/report.h"

namespace crossjack::condor {

extern const Dialect dialect;

struct SubmitCommand {
  std::string name;
  std::string value;

  [[nodiscard]] std::string line() const { return name + " = " + value; }
};

// A request as the commands of the job's submit file.
std::vector<SubmitCommand> submit_commands_for(const Request& request, const Report& job);

}  // namespace crossjack::condor
