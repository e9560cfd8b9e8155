#include "model/job_id.h"

#include <cstdint>
#include <tuple>

#include "base/error.h"
#include "base/text.h"

namespace crossjack {

bool is_sluid(std::string_view text) {
  return text.size() == 14 && text.front() == 's' &&
         text.find_first_not_of("0123456789ABCDEFGHJKMNPQRSTVWXYZ", 1) == std::string_view::npos;
}

void refuse_step(std::string_view id) {
  if (const auto dot = id.find('.'); dot != std::string_view::npos)
    throw UsageError("'{}' is a step; ask for job {}, whose report lists its steps", id, id.substr(0, dot));
}

std::string checked_job_id(std::string_view text) {
  text = trim(text);
  if (is_sluid(text)) return std::string(text);
  if (const auto slash = text.find('/'); slash < 40 && slash > 0 && all_digits(text.substr(slash + 1, 1)))
    throw UsageError("'{}' is not a job id; give the cluster apart, as in: -M {} {}", text.substr(0, 70),
                     text.substr(0, slash), text.substr(slash + 1, 30));
  const auto mark = text.find_first_of("_+.");
  const auto job = to_number<std::uint32_t>(text.substr(0, mark));
  if (job > 0U && mark == std::string_view::npos) return std::to_string(*job);
  const auto part = job > 0U ? to_number<std::uint32_t>(text.substr(mark + 1)) : std::nullopt;
  if (job > 0U && !part && !text.ends_with('.')) refuse_step(text);
  if (!job || !part)
    throw UsageError("'{}' is not a job id; ids look like 47, 40_7, 42+1 or 12.0", text.substr(0, 40));
  return fmt::format("{}{}{}", *job, text[mark], *part);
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
