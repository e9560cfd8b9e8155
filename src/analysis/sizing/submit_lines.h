#pragma once

#include "analysis/sizing/fix_lines.h"

// Requests as the commands of HTCondor's submit file.

namespace crossjack::findings {

std::vector<Option> submit_commands_for(const Request& request, const Submission& submission);
std::string submit_line(const Option& command);  // "request_memory = 400MB"
bool is_submit_request(std::string_view line);

}  // namespace crossjack::findings
