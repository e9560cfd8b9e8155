#include <algorithm>
#include <set>

#include "analysis/report/join.h"
#include "base/os/clock.h"
#include "base/os/host.h"
#include "programs/cli/main/commands.h"
#include "schedulers/scheduler.h"

namespace crossjack {

std::vector<std::string> checked_job_ids(const std::vector<std::string>& typed) {
  std::vector<std::string> ids;
  std::ranges::transform(typed, std::back_inserter(ids), checked_job_id);
  return ids;
}

std::unique_ptr<JobSource> SourceArguments::open(const Settings& settings, const Reporter& reporter,
                                                 const std::function<bool(const Run&)>& wanted) const {
  apply_time_zone();
  if (!from.empty()) return file_source(saved_files(from), reporter, wanted);
  if (!columns.empty() || !delimiter.empty())
    throw UsageError("--columns and --delimiter describe a file; name it with --from");
  return live_source(settings, reporter, checked_cluster(), hint);
}

std::unique_ptr<JobSource> SourceArguments::open(const Settings& settings, const Reporter& reporter,
                                                 const std::vector<std::string>& ids) const {
  std::set<std::string> groups;
  std::ranges::transform(ids, std::inserter(groups, groups.end()), group_of);
  SourceArguments own = *this;
  // A number fits every scheduler, so only another form of id is a hint.
  for (const std::string& id : ids)
    if (own.hint == nullptr && !all_digits(id)) own.hint = hint_from_id(id);
  return own.open(settings, reporter, [&](const Run& run) {
    return groups.contains(JobSource::latest) ||
           std::ranges::any_of(names_of(run), [&](const std::string& name) { return groups.contains(name); });
  });
}

Selection ScopeArguments::selection(Seconds usual_period) const {
  source.apply_time_zone();
  const bool is_live = source.from.empty();
  Selection selection{.mine = is_live && users.empty()};
  for (const std::string& user : users) {
    const auto uid = to_number<std::uint32_t>(user);
    selection.users.push_back(uid ? user_name(*uid).value_or(user) : user);
  }
  const Timestamp now = wall_time();
  if (is_live || !start.empty() || !end.empty())
    selection.period = source.period(start, end, now, is_live ? usual_period : now);
  return selection;
}

}  // namespace crossjack
