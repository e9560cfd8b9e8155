#include "model/job_id.h"

#include <tuple>

#include <cstdint>
#include "base/error.h"
#include "base/text.h"

namespace crossjack {

bool is_sluid(std::string_view text) {
  return text.size() == 14 && text.front() == 's' &&
         text.find_first_not_of("0123456789ABCDEFGHJKMNPQRSTVWXYZ", 1) == std::string_view::npos;
}

std::optional<std::string> numbered_id(std::string_view text, std::string_view marks) {
  const auto mark = text.find_first_of(marks);
  const auto job = to_number<std::uint32_t>(text.substr(0, mark));
  if (!job || *job == 0) return std::nullopt;
  if (mark == std::string_view::npos) return std::to_string(*job);
  const auto part = to_number<std::uint32_t>(text.substr(mark + 1));
  return part ? std::optional(fmt::format("{}{}{}", *job, text[mark], *part)) : std::nullopt;
}

std::string checked_cluster_name(std::string_view text) {
  // Slurm keeps cluster names in lower case.
  std::string name = to_lower(trim(text));
  const bool plain = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.@") == std::string::npos;
  if (!plain || name.empty() || name.size() > 200 || name.front() == '-' || name.front() == '.')
    throw UsageError(
        "'{}' is not the name of a cluster; `sacctmgr show clusters` or `condor_status -schedd` lists them",
        text.substr(0, 70));
  return name;
}

bool id_precedes(std::string_view left, std::string_view right) {
  const auto order = [](std::string_view id) {
    const auto job = id.substr(0, id.find_first_of("_+."));
    return std::tuple(job.size(), job, id.size(), id);
  };
  return order(left) < order(right);
}

}  // namespace crossjack
