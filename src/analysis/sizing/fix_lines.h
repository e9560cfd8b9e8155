#pragma once

#include <string>
#include <vector>

#include "model/report.h"

// Requests as the options of a batch script.

namespace crossjack::findings {

struct Option {
  std::string name;
  std::string value;
};

// In the terms that the job was asked for in, as far as its submission shows them. `gpus` are those that
// it will have, if that changes.
std::vector<Option> options_for(const Request& request, const Report& job, Figure gpus = std::nullopt);

// Puts each finding's request at the head of its fix, in place of any earlier wording.
void word_fixes(Report& job);

std::string memory_value(Bytes bytes);  // "400M"
std::string time_value(Seconds limit);  // "01:30:00"

}  // namespace crossjack::findings
