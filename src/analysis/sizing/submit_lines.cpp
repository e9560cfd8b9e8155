#include "analysis/sizing/submit_lines.h"

#include <fmt/core.h>

namespace crossjack::findings {

std::vector<Option> submit_commands_for(const Request& request, const Submission& submission) {
  std::vector<Option> commands;
  const auto add = [&](const char* name, Figure number) {
    if (number) commands.push_back({name, fmt::format("{:.0f}", *number)});
  };
  add("request_cpus", request.cpus());
  add("request_gpus", request.gpus);
  if (request.memory_bytes) commands.push_back({"request_memory", memory_value(*request.memory_bytes) + "B"});
  for (const char* limit : {"allowed_execute_duration", "allowed_job_duration"})
    if (submission.options.contains(limit)) add(limit, request.time_seconds);
  return commands;
}

std::string submit_line(const Option& command) { return fmt::format("{} = {}", command.name, command.value); }

bool is_submit_request(std::string_view line) {
  return line.starts_with("request_") || line.starts_with("allowed_");
}

}  // namespace crossjack::findings
