#include "programs/wrap/report_attributes.h"

#include <fmt/core.h>

#include "base/text.h"
#include "output/text/phrases.h"

namespace crossjack::chirp {
namespace {

constexpr const char* undefined = "undefined";

std::string ad_number(Figure figure, int decimals) {
  return figure && std::isfinite(*figure) ? fmt::format("{:.{}f}", *figure, decimals) : undefined;
}

std::string one_line_summary(const Report& job, bool is_final, bool is_since_checkpoint) {
  std::vector<std::string> parts;
  if (job.energy.watt_hours) parts.push_back(views::energy_phrase(job.energy));
  if (job.cpu.efficiency && job.cpu.allocated)
    parts.push_back(
        fmt::format("{} of {}", format_percent(*job.cpu.efficiency), count_of(*job.cpu.allocated, "CPU")));
  if (job.memory.peak_bytes && job.memory.allocated_bytes)
    parts.push_back(fmt::format("{} of {} of memory", format_bytes(*job.memory.peak_bytes),
                                format_bytes(*job.memory.allocated_bytes)));
  if (job.gpu.utilization && job.gpu.allocated)
    parts.push_back(
        fmt::format("{} of {}", format_percent(*job.gpu.utilization), count_of(*job.gpu.allocated, "GPU")));
  if (parts.empty()) return "";
  // A job that is killed keeps its latest update, which must not pass for the whole.
  const std::string length = format_duration(job.elapsed_seconds.value_or(0));
  const std::string whose = is_since_checkpoint
                                ? fmt::format("In {} from its latest start or checkpoint, your", length)
                            : is_final ? "Your"
                                       : fmt::format("In its first {}, your", length);
  return fmt::format("{} job used {}", whose, join(parts, "; "));
}

std::string main_finding(const Report& job) {
  if (job.findings.empty()) return "";
  const Finding& finding = job.findings.front();
  return finding.fix.lines.empty()
             ? finding.message
             : fmt::format("{} Change: {}", finding.message, join(finding.fix.lines, "; "));
}

}  // namespace

std::vector<AdAttribute> chirp_attributes(const Report& job, bool is_final, bool is_since_checkpoint) {
  std::vector<AdAttribute> attributes{{"StartTime", ad_number(job.start_time, 0)},
                                      {"ElapsedSeconds", ad_number(job.elapsed_seconds, 3)},
                                      {"CpuSeconds", ad_number(job.cpu.seconds, 3)},
                                      {"CpuEfficiency", ad_number(job.cpu.efficiency, 4)},
                                      {"MemoryPeakBytes", ad_number(job.memory.peak_bytes, 0)},
                                      {"ReadBytes", ad_number(job.io.read_bytes, 0)},
                                      {"WrittenBytes", ad_number(job.io.write_bytes, 0)},
                                      {"GpuUtilization", ad_number(job.gpu.utilization, 4)},
                                      {"GpuMemoryPeakBytes", ad_number(job.gpu.memory_peak_bytes, 0)},
                                      {"EnergyWattHours", ad_number(job.energy.watt_hours, 6)},
                                      {"Co2Grams", ad_number(job.energy.co2_grams, 6)}};
  // condor_adstash makes text of every attribute that it does not know, except in a nested ad of this name.
  std::vector<std::string> stats;
  for (const auto& [name, expression] : attributes)
    if (expression != undefined) stats.push_back(fmt::format("{}={}", name, expression));
  attributes.insert(attributes.end(),
                    {{"Stats", fmt::format("[{}]", join(stats, ";"))},
                     {"EnergyMethod", ad_string(job.energy.method)},
                     {"Summary", ad_string(one_line_summary(job, is_final, is_since_checkpoint))},
                     {"Finding", ad_string(is_since_checkpoint ? "" : main_finding(job))},
                     {"Final", is_final ? "true" : "false"}});
  for (AdAttribute& attribute : attributes) attribute.name.insert(0, "ChirpCrossjack");
  return attributes;
}

}  // namespace crossjack::chirp
