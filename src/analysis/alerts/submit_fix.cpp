#include "analysis/alerts/submit_fix.h"

#include <fmt/core.h>

#include "base/text.h"

namespace crossjack::alerts {

std::vector<std::string> in_submit_terms(const std::vector<std::string>& fix, const JobFacts& job) {
  std::vector<std::string> lines;
  for (const std::string& line : fix) {
    auto rest = after_prefix(line, "#SBATCH --").value_or("");
    const auto option = take_until(rest, '=');
    const auto value = take_word(rest);
    if (option == "mem") lines.push_back(fmt::format("request_memory = {}B", value));
    if (option == "cpus-per-task") lines.push_back(fmt::format("request_cpus = {}", value));
    if (option == "cpus-per-gpu")
      lines.push_back(fmt::format("request_cpus = {:.0f}", to_number<double>(value).value_or(1) * job.gpus));
    if (option == "gres")
      lines.push_back(fmt::format("request_gpus = {}", value.substr(value.rfind(':') + 1)));
    if (!option.empty()) continue;
    lines.push_back(line.find("--gres") == std::string::npos
                        ? line
                        : "Remove request_gpus, or use a build with GPU support.");
  }
  return lines;
}

}  // namespace crossjack::alerts
