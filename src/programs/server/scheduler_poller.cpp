#include "programs/server/scheduler_poller.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/text.h"
#include "model/job_id.h"

namespace crossjack {
namespace {

constexpr Seconds last_minutes = SlurmPoller::long_overlap;

// Users' questions must not be able to swamp slurmdbd.
constexpr int most_refreshes_at_once = 3;
constexpr Seconds refresh_timeout = 10;

}  // namespace

SchedulerPoller::SchedulerPoller(Store& store, std::vector<std::string> clusters, Seconds history,
                                 const Schedulers& schedulers)
    : history_(history),
      follows_slurm_(schedulers.slurm),
      slurm_(store, std::move(clusters)),
      slurm_audits_(store, "Slurm") {
  for (const std::string& name : schedulers.schedds) schedds_.emplace_back(store, name);
}

const char* SchedulerPoller::title() const {
  return schedds_.empty() ? "Slurm" : follows_slurm_ ? "the scheduler" : "HTCondor";
}

void SchedulerPoller::audit_slurm_if_due(Timestamp now, Seconds poll_interval, const std::stop_token& stop) {
  slurm_.read_earlier(stop);
  slurm_audits_.run_if_due(now, poll_interval, slurm_.awaits_repair(),
                           [&] { return slurm_.audit(now, stop); });
}

void SchedulerPoller::poll_schedds(Timestamp now, Seconds poll_interval, const std::stop_token& stop) {
  std::vector<std::string> problems;
  for (Schedd& schedd : schedds_) {
    try {
      schedd.poller.poll(now, history_, stop);
      schedd.audits.run_if_due(now, poll_interval, !schedd.audits.last(),
                               [&] { return schedd.poller.audit(now, stop); });
    } catch (const Error& error) {
      problems.push_back(fmt::format("{}: {}", schedd.poller.name(), error.what()));
    }
  }
  if (!problems.empty()) throw Error("{}", join(problems, ". "));
}

std::vector<views::AuditResult> SchedulerPoller::audits() {
  std::vector<views::AuditResult> results;
  const auto add = [&](const AuditLog& log) {
    if (auto result = log.last()) results.push_back(std::move(*result));
  };
  if (follows_slurm_) add(slurm_audits_);
  for (const Schedd& schedd : schedds_) add(schedd.audits);
  return results;
}

std::optional<std::string> SchedulerPoller::gap_in(Span period) {
  if (auto gap = follows_slurm_ ? slurm_.gap_in(period) : std::nullopt) return gap;
  for (Schedd& schedd : schedds_)
    if (auto gap = schedd.poller.gap_in(period)) return gap;
  return std::nullopt;
}

std::optional<std::string> SchedulerPoller::blindness() {
  return follows_slurm_ ? slurm_.blindness() : std::nullopt;
}

// A query that names a schedd goes to that one alone.
std::optional<std::string> SchedulerPoller::ask_all(const JobQuery& query) {
  std::optional<std::string> problem;
  const auto attempt = [&](const std::function<void()>& ask) {
    try {
      ask();
    } catch (const std::exception& error) {
      problem = error.what();
    }
  };
  const auto is_named = [&](Schedd& schedd) {
    return std::ranges::count(query.clusters, schedd.poller.name()) > 0;
  };
  const bool names_one = std::ranges::any_of(schedds_, is_named);
  JobQuery for_slurm = query;
  std::erase_if(for_slurm.ids, is_condor_id);
  if (follows_slurm_ && !names_one && for_slurm.ids.empty() == query.ids.empty())
    attempt([&] { slurm_.copy(for_slurm); });
  JobQuery own = query;
  std::erase_if(own.ids, [&](const std::string& id) {
    return !is_condor_id(id) && (!all_digits(id) || query.ids.size() > 1);
  });
  if (own.ids.size() > 1) own.period = Span{wall_time() - last_minutes, wall_time()};  // These are running.
  for (Schedd& schedd : schedds_)
    if (own.ids.empty() == query.ids.empty() && (!names_one || is_named(schedd)))
      attempt([&] { schedd.poller.copy(own); });
  return problem;
}

std::optional<std::string> SchedulerPoller::refresh(const std::string& subject, JobQuery query,
                                                    Seconds lasts) {
  const Seconds began = uptime();
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(refreshed_at_, [&](const auto& entry) { return entry.second + minute < began; });
    if (const auto last = refreshed_at_.find(subject);
        last != refreshed_at_.end() && last->second + lasts >= began)
      return std::nullopt;
    if (refreshing_ == most_refreshes_at_once)
      return fmt::format("{} is busy with other questions", schedds_.empty() ? "sacct" : title());
    ++refreshing_;
  }
  query.timeout = refresh_timeout;
  auto problem = ask_all(query);
  const std::scoped_lock lock(mutex_);
  --refreshing_;
  if (!problem) refreshed_at_[subject] = began;
  return problem;
}

std::optional<std::string> SchedulerPoller::refresh_job(const std::string& id, Seconds lasts,
                                                        const std::string& cluster) {
  return refresh(schedds_.empty() ? id : cluster + " " + id, {.clusters = {cluster}, .ids = {id}}, lasts);
}

std::optional<std::string> SchedulerPoller::refresh_jobs(const std::vector<std::string>& ids, Seconds lasts) {
  return refresh("some jobs", {.ids = ids}, lasts);
}

std::optional<std::string> SchedulerPoller::refresh_user(std::uint32_t uid, Timestamp now, Seconds lasts) {
  return refresh(fmt::format("uid {}", uid),
                 {.users = {std::to_string(uid)}, .period = Span{now - last_minutes, now}}, lasts);
}

std::optional<std::string> SchedulerPoller::complete_period(JobQuery query, Span period, Timestamp now) {
  Span followed = follows_slurm_ ? slurm_.followed(now) : Span{0, now};
  for (Schedd& schedd : schedds_) followed = followed.within(schedd.poller.followed(now));
  const Timestamp after = followed.to - SlurmPoller::overlap;
  const auto lacking = followed.from < after ? std::vector<Span>{{0, followed.from}, {after, now}}
                                             : std::vector<Span>{{0, now}};
  for (const Span span : lacking) {
    const Span part = period.within(span);
    if (part.length() <= 0) continue;
    query.period = part;
    const std::string subject =
        fmt::format("{} {} {:.0f} {:.0f}", join(query.users, ","), join(query.accounts, ","), part.from,
                    part.to < now - minute ? part.to : 0);
    if (const auto problem = refresh(subject, query, a_moment))
      return fmt::format("jobs may be missing, since the server could not ask {} for that period: {}",
                         title(), *problem);
  }
  if (const auto gap = gap_in(period)) return fmt::format("jobs may be missing: {}", *gap);
  return std::nullopt;
}

}  // namespace crossjack
