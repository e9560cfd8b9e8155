#include "output/export/selection.h"

#include <algorithm>

#include "base/calendar_time.h"
#include "base/text.h"

namespace crossjack {

std::optional<Omission> ExportSelection::omission_of(const Run& run) const {
  const auto names_run = [&](const std::string& name) {
    return name == "*" || to_lower(name) == to_lower(run.account) ||
           to_lower(name) == to_lower(run.virtual_organization);
  };
  if (run.undated) return Omission::undated;
  if (!accounts.empty() && std::ranges::none_of(accounts, names_run)) return Omission::other_account;
  if (accounts.empty() && wants_grid_jobs && run.virtual_organization.empty()) return Omission::local_job;
  if (run.ended_at.value_or(0) < since.value_or(set_up_at.value_or(0)))
    return since ? Omission::before_since : Omission::before_set_up;
  return std::nullopt;
}

std::string ExportSelection::text() const {
  std::string words = "jobs";
  if (accounts.empty() && wants_grid_jobs) words += " with a virtual organization of their own";
  if (!accounts.empty() && std::ranges::count(accounts, "*") == 0) words += " of " + join(accounts, ", ");
  if (const Figure start = since ? since : set_up_at) words += " that ended since " + local_minute(*start);
  return words;
}

std::string ExportSelection::explain(Omission why, std::size_t runs) const {
  const std::string jobs = count_of(static_cast<double>(runs), "job");
  switch (why) {
    case Omission::undated:
      return fmt::format("{} had no start or end in the record.", jobs);
    case Omission::other_account:
      return fmt::format("{} ran outside export.accounts.", jobs);
    case Omission::local_job:
      return fmt::format(
          "{} named no virtual organization. GRACC gets such jobs only if export.accounts names their accounts.",
          jobs);
    case Omission::before_since:
      return fmt::format("{} ended before export.since.", jobs);
    case Omission::before_set_up:
      return fmt::format(
          "{} ended before the export's start, {}. To send earlier jobs, set export.since or give --since.",
          jobs, local_minute(set_up_at.value_or(0)));
  }
  return "";
}

}  // namespace crossjack
