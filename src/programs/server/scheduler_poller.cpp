#include "programs/server/scheduler_poller.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/text.h"
#include "model/job_id.h"

namespace crossjack {
namespace {

constexpr Seconds last_minutes = Poller::long_overlap;

// Users' questions must not be able to swamp slurmdbd.
constexpr int most_refreshes_at_once = 3;
constexpr Seconds refresh_timeout = 10;

}  // namespace

SchedulerPoller::SchedulerPoller(RecordStore& store, const Settings& settings, const std::string& cluster) {
  const auto& all = all_schedulers();
  const auto named =
      std::ranges::find_if(all, [&](const Scheduler* each) { return each->is_named_for_server(settings); });
  const bool is_hint = named != all.end() && !all.front()->is_installed();
  const Scheduler& usual = choose_scheduler(settings.text("server.scheduler"), is_hint ? *named : nullptr);
  if (!cluster.empty()) {
    const bool is_named_ones =
        named != all.end() && std::ranges::count((*named)->all_clusters(settings), cluster) > 0;
    follow(is_named_ones ? **named : usual, store, settings, cluster);
    return;
  }
  follow(usual, store, settings, "");
  for (const Scheduler* other : all)
    if (other != &usual && other->is_named_for_server(settings)) follow(*other, store, settings, "");
}

void SchedulerPoller::follow(const Scheduler& scheduler, RecordStore& store, const Settings& settings,
                             const std::string& cluster) {
  followed_.push_back({&scheduler, scheduler.poller(store, settings, cluster)});
  if (!followed_.back().poller) throw UsageError("the server cannot follow {}", scheduler.dialect().title);
}

SignInChecks SchedulerPoller::sign_in_checks(const Settings& settings) const {
  // Commands look for munged's socket in every scheduler's settings too.
  SignInChecks checks;
  for (const Scheduler* scheduler : all_schedulers())
    if (checks.munge_socket.empty()) checks.munge_socket = scheduler->sign_in_setup().munge_socket;
  for (const Followed& each : followed_)
    if (auto checker = each.scheduler->credential_checker(settings))
      checks.checkers.push_back(std::move(checker));
  return checks;
}

std::vector<PollTask> SchedulerPoller::tasks(const PollOptions& options) {
  std::vector<PollTask> all;
  for (const Followed& each : followed_)
    std::ranges::move(each.poller->tasks(options), std::back_inserter(all));
  return all;
}

AuditCount SchedulerPoller::import(const JobQuery& query, const OnRun& on_run) {
  AuditCount count;
  for (const Followed& each : followed_) count += each.poller->import(query, on_run);
  return count;
}

std::vector<AuditResult> SchedulerPoller::audits() {
  std::vector<AuditResult> all;
  for (const Followed& each : followed_) std::ranges::move(each.poller->audits(), std::back_inserter(all));
  return all;
}

std::optional<std::string> SchedulerPoller::gap_in(Span period) {
  for (const Followed& each : followed_)
    if (auto gap = each.poller->gap_in(period)) return gap;
  return std::nullopt;
}

bool SchedulerPoller::awaits_repair() {
  return std::ranges::any_of(followed_, [](const Followed& each) { return each.poller->awaits_repair(); });
}

std::optional<std::string> SchedulerPoller::blindness() {
  for (const Followed& each : followed_)
    if (const auto cause = each.poller->blindness())
      return fmt::format("the server cannot see {}'s jobs: {}", each.scheduler->dialect().title, *cause);
  return std::nullopt;
}

// A query goes to the schedulers that could have its ids, or else to the one that claims its cluster.
std::optional<std::string> SchedulerPoller::ask_all(const JobQuery& query) {
  const auto claims = [&](const Followed& each) {
    return std::ranges::any_of(query.clusters,
                               [&](const std::string& name) { return each.poller->claims(name); });
  };
  const bool is_claimed = std::ranges::any_of(followed_, claims);
  std::optional<std::string> problem;
  for (const Followed& each : followed_) {
    JobQuery own = query;
    std::erase_if(own.ids, [&](const std::string& id) { return !each.scheduler->parse_id(id); });
    if (own.ids.empty() != query.ids.empty() || (is_claimed && !claims(each))) continue;
    try {
      each.poller->copy(std::move(own));
    } catch (const std::exception& error) {
      problem = error.what();
    }
  }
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
      return fmt::format("{} is busy with other questions",
                         (follows_only_one() ? chosen().dialect() : no_scheduler).terms.accounting);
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
  return refresh(cluster + " " + id, {.clusters = {cluster}, .ids = {id}}, lasts);
}

std::optional<std::string> SchedulerPoller::refresh_jobs(const std::vector<std::string>& ids, Seconds lasts) {
  return refresh("some jobs", {.ids = ids}, lasts);
}

std::optional<std::string> SchedulerPoller::refresh_user(std::uint32_t uid, Timestamp now, Seconds lasts) {
  return refresh(fmt::format("uid {}", uid),
                 {.users = {std::to_string(uid)}, .period = Span{now - last_minutes, now}}, lasts);
}

std::optional<std::string> SchedulerPoller::complete_period(JobQuery query, Span period, Timestamp now) {
  Span followed{0, now};
  for (const Followed& each : followed_) followed = followed.within(each.poller->followed(now));
  const Timestamp after = followed.to - Poller::overlap;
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
