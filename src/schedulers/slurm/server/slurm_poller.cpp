#include "schedulers/slurm/server/slurm_poller.h"

#include <algorithm>
#include <utility>

#include "base/calendar_time.h"
#include "base/os/clock.h"
#include "base/os/log.h"
#include "base/os/progress.h"
#include "base/os/subprocess.h"
#include "schedulers/slurm/dialect.h"
#include "schedulers/slurm/node/conf.h"
#include "schedulers/slurm/roles.h"
#include "schedulers/slurm/visibility.h"

namespace crossjack {
namespace {

// The open jobs are many and rarely change.
constexpr int polls_between_open_listings = 10;
// After an outage, slurmctld hands in its backlog a thousand messages at a time.
constexpr Seconds longest_backlog = hour;

constexpr Seconds longest_reading_back = 400 * day;

using Progress = SlurmProgress;

}  // namespace

std::vector<PollTask> SlurmPoller::tasks(const PollOptions& options) {
  using Stop = const std::stop_token&;
  const Seconds interval = options.interval;
  const auto follow = [this, options](Stop stop) { poll(wall_time(), options.history, stop); };
  const auto audit_if_due = [this, interval](Stop stop) {
    const Timestamp now = wall_time();
    read_earlier(stop);
    audits_.run_if_due(now, interval, awaits_repair(), [&] { return audit(now, stop); });
  };
  const auto learn_roles = [options](Stop stop) { options.on_roles(slurm::read_roles(stop)); };
  return {{"follow Slurm's accounting", "sacct", interval, {}, false, follow},
          {"audit the store against Slurm's accounting", "audit", std::min(interval, 2.0), 10 * interval,
           false, audit_if_due},
          {"learn who Slurm's coordinators and operators are", "sacctmgr", 10 * interval, interval, true,
           learn_roles}};
}

std::vector<AuditResult> SlurmPoller::audits() {
  const auto last = audits_.last();
  return last ? std::vector{*last} : std::vector<AuditResult>();
}

AuditCount SlurmPoller::import(JobQuery query, const OnRun& /*on_run*/) {
  const Span period = std::exchange(query.period, std::nullopt).value_or(Span{});
  bool has_gap = false;
  query.clusters = clusters_;
  query.only_ended = false;
  query.on_gap = [&, tell = query.on_gap](const std::string& reason) {
    has_gap = true;
    tell(reason);
  };
  slurm::check_cluster_names(query);
  if (const auto hidden = slurm::hidden_jobs(query)) throw Error("{}", *hidden);
  SlurmCopier copier(store_, sacct_, query, {.only_ended = true});
  copier.copy_ended(period, SlurmCopier::Order::oldest_first, true, [&](Span slice) {
    show_progress(ratio(slice.to - period.from, period.length()),
                  format_count(copier.count().checked) + " jobs");
    return true;
  });
  clear_progress();
  if (!has_gap) progress_.extend_back_by(period);
  return copier.count();
}

JobQuery SlurmPoller::common_query(const std::stop_token& stop) {
  return {.clusters = clusters_, .timeout = 10 * minute, .stop = stop};
}

bool SlurmPoller::follows(const std::string& cluster) const {
  static const std::string local = slurm::Conf::local().cluster();
  if (clusters_.empty()) return cluster.empty() || local.empty() || cluster == local;
  return cluster.empty() || std::ranges::any_of(clusters_, [&](const std::string& name) {
           return name == cluster || name == "all";
         });
}

std::optional<std::string> SlurmPoller::blindness(Seconds age, const std::stop_token& stop) {
  {
    const std::scoped_lock lock(mutex_);
    if (blindness_checked_at_ && uptime() - *blindness_checked_at_ < age) return blindness_;
  }
  const JobQuery query{.clusters = clusters_, .timeout = 10, .stop = stop};
  std::optional<std::string> cause;
  bool has_answer = true;
  try {
    slurm::check_cluster_names(query);
    cause = slurm::hidden_jobs(query);
  } catch (const UsageError& error) {
    cause = fmt::format("{}; correct server.clusters", error.what());
  } catch (const Error& error) {
    log_sparingly("{}", error.what());
    has_answer = false;
  }
  const std::scoped_lock lock(mutex_);
  blindness_checked_at_ = uptime();
  if (has_answer) blindness_ = cause;
  return blindness_;
}

void SlurmPoller::begin(Timestamp from) {
  if (!progress_.get(Progress::followed_from)) progress_.set(Progress::followed_from, from);
  if (progress_.get(Progress::verified_from)) return;
  // Whatever the store had before this mark was first set has to be read again.
  const Figure reached = progress_.get(Progress::followed_to);
  const bool is_new = !reached && !store_.has_runs();
  progress_.set(Progress::verified_from, is_new ? 0 : reached.value_or(from));
}

void SlurmPoller::poll(Timestamp now, Seconds history, const std::stop_token& stop) {
  const int phase = polls_ % polls_between_open_listings;
  const bool follows_a_listing = polls_ == 0 || (phase == 1 && polls_ > 1);
  if (polls_ == 0) begin(std::floor(now - std::max(history, overlap)));
  try {
    if (phase == 0) {
      if (const auto cause = blindness(0, stop)) {
        // The polls since the last check may have been blind too.
        plan_to_read_again(now - day, now);
        throw Error("{}", *cause);
      }
      list_open_runs(now, stop);
    }
    if (phase != 0 || polls_ == 0) read_ended_runs(now, follows_a_listing, stop);
    if (follows_a_listing && polls_ > 0) read_again(now, stop);
  } catch (const Error&) {
    if (!stop.stop_requested()) note_failure(now);
    throw;
  }
  ++polls_;
}

void SlurmPoller::note_failure(Timestamp now) {
  polls_ = 0;
  const Figure reached = progress_.get(Progress::followed_to);
  if (!reached) return;
  plan_to_read_again(*reached - long_overlap, now);
  if (now - *reached > overlap && !progress_.get(Progress::outage_from))
    progress_.set(Progress::outage_from, *reached - overlap);
}

void SlurmPoller::plan_to_read_again(Timestamp from, Timestamp now) {
  lower_to(reread_from_, std::max(from, progress_.get(Progress::followed_from).value_or(from)));
  reread_until_ = now + longest_backlog;
}

void SlurmPoller::note_unreadable(Span period) {
  progress_.set(Progress::unreadable_from,
                std::min(period.from, progress_.get(Progress::unreadable_from).value_or(period.from)));
  progress_.set(Progress::unreadable_to,
                std::max(period.to, progress_.get(Progress::unreadable_to).value_or(period.to)));
}

void SlurmPoller::list_open_runs(Timestamp now, const std::stop_token& stop) {
  JobQuery query = common_query(stop);
  SlurmCopier copier(store_, sacct_, query, {});
  query.period = Span{now - long_overlap, now};
  std::set<RunKey> listed;
  sacct_.each_found(query, [&](Run&& run) {
    listed.insert(key_of(run));
    if (!run.ended_at) copier.take(std::move(run));
  });
  copier.finish();

  unlisted_ = store_.running_runs();
  std::ranges::move(store_.waiting_runs(), std::back_inserter(unlisted_));
  std::erase_if(unlisted_, [&](const Run& run) {
    return run.scheduler != &slurm::dialect || !follows(run.cluster) || listed.contains(key_of(run));
  });

  // Agents hand in what they have spooled with its true time, so this looks further back than the last check.
  const Timestamp from = std::min(usages_checked_to_.value_or(now - day), now - hour);
  unrecorded_.clear();
  for (const MeasuredJob& job : store_.unrecorded_jobs(from))
    if (all_digits(job.raw_id) && follows(job.cluster)) unrecorded_[job.raw_id] = job.sampled_at;
}

void SlurmPoller::read_ended_runs(Timestamp now, bool is_thorough, const std::stop_token& stop) {
  const Figure reached = progress_.get(Progress::followed_to);
  const Timestamp from = reached
                             ? std::min(*reached, now) - (is_thorough ? long_overlap : overlap)
                             : std::min(now - overlap, progress_.get(Progress::followed_from).value_or(now));
  // While this server was away, slurmdbd may have been away too.
  if (reached && now - *reached > long_overlap) plan_to_read_again(from, now);

  JobQuery query = common_query(stop);
  bool has_skipped = false;
  query.on_gap = [&](const std::string& /*reason*/) { has_skipped = true; };
  SlurmCopier copier(store_, sacct_, query, {.counts_ends_until = from - 1});
  copier.wanted().add(std::exchange(ask_next_, {}));
  if (is_thorough) {
    copier.wanted().add(std::exchange(ask_sometimes_, {}));
    for (const Run& run : unlisted_) copier.wanted().add(run);
    for (const auto& [id, sampled_at] : unrecorded_) copier.wanted().add(id, sampled_at);
  }
  const bool is_catching_up = now - from > hour;
  copier.on_whole = [&](const Run& run, bool has_changed) {
    unrecorded_.erase(run.raw_id);
    if (!run.ended_at || (is_catching_up && is_final(run))) return;
    if (has_changed) ask_next_.add(run);
    if (!is_final(run)) ask_sometimes_.add(run);
  };
  copier.copy_ended({from, now}, SlurmCopier::Order::oldest_first, true, [&](Span slice) {
    if (std::exchange(has_skipped, false)) note_unreadable(slice);
    progress_.set(Progress::followed_to, slice.to);
    return true;
  });
  if (is_thorough) settle_missing(now);
  // One late record shows a backlog, which has jobs that nothing else knows of.
  if (const Figure late = copier.earliest_missed_end(); late && reached)
    plan_to_read_again(std::max(*late, now - day) - long_overlap, now);
}

// For the jobs that this poll has asked for by id in vain.
void SlurmPoller::settle_missing(Timestamp now) {
  std::vector<Run> ghosts;
  for (const Run& unlisted : std::exchange(unlisted_, {})) {
    for (Run& run : store_.runs_of(unlisted.cluster, unlisted.raw_id)) {
      if (run != unlisted || run.recorded_at >= now) continue;  // It has been read since.
      run.state = JobState::unknown;
      run.ended_at = std::max(run.recorded_at, run.started_at.value_or(0));
      run.elapsed_seconds.reset();
      run.has_all_steps = false;
      ghosts.push_back(std::move(run));
    }
  }
  if (!ghosts.empty()) store_.put_runs(ghosts);

  Figure earliest;
  std::optional<std::pair<Timestamp, std::string>> last_overdue;
  for (const auto& [id, sampled_at] : std::exchange(unrecorded_, {})) {
    if (sampled_at < now - day) continue;
    lower_to(earliest, sampled_at);
    if (sampled_at < now - long_overlap) last_overdue = std::max(last_overdue, {{sampled_at, id}});
  }
  usages_checked_to_ = earliest.value_or(now) - hour;
  progress_.set(Progress::unrecorded_job,
                last_overdue ? to_number<double>(last_overdue->second) : std::nullopt);
  progress_.set(Progress::unrecorded_from, last_overdue ? earliest : std::nullopt);
}

// An import or a user's question may have brought the record since the last poll.
std::optional<std::string> SlurmPoller::unrecorded_job(Timestamp from) const {
  const std::string id = fmt::format("{:.0f}", progress_.get(Progress::unrecorded_job).value_or(0));
  const bool has_come = std::ranges::any_of(store_.runs_named(id), [&](const Run& run) {
    return run.raw_id == id && run.ended_at.value_or(from) >= from - overlap &&
           run.state != JobState::unknown;
  });
  return has_come ? std::nullopt : std::optional(id);
}

void SlurmPoller::read_again(Timestamp now, const std::stop_token& stop) {
  if (const Figure outage = progress_.get(Progress::outage_from)) plan_to_read_again(*outage, now);
  if (!reread_from_) return;
  SlurmCopier copier(store_, sacct_, common_query(stop), {.counts_ends_until = now - long_overlap});
  copier.copy_ended({*reread_from_, now - overlap}, SlurmCopier::Order::oldest_first, false);
  if (copier.earliest_missed_end()) return plan_to_read_again(*reread_from_, now);
  progress_.set(Progress::outage_from, std::nullopt);
  if (now > reread_until_) reread_from_.reset();
}

void SlurmPoller::copy(JobQuery query) {
  if (const auto cause = blindness()) throw Error("{}", *cause);
  query.clusters = clusters_;
  const Figure first = progress_.get(Progress::followed_from);
  if (!query.period || !query.users.empty() || !query.accounts.empty() || !first ||
      query.period->from >= *first)
    return copy_at_once(query);
  // A large site's month is too much for one question, so it is read in the background.
  const Timestamp from = std::floor(query.period->from);
  const Figure wanted = progress_.get(Progress::wanted_from);
  if (!wanted || from < *wanted) {
    try {
      return copy_at_once(query);
    } catch (const ProgramTimeout&) {
      if (from < *first - longest_reading_back)
        throw Error(
            "that is too many jobs to read at once; an admin can run `crossjack import -S {:%Y-%m-%d}`",
            local_calendar(from));
      progress_.set(Progress::wanted_from, from);
    }
  }
  throw Error("it is reading the jobs from before {} in the background; ask again in some minutes",
              local_minute(*first));
}

void SlurmPoller::copy_at_once(JobQuery query) {
  std::optional<std::string> gap;
  query.on_gap = [&](const std::string& reason) { gap = reason; };
  const JobQuery common{.clusters = clusters_, .timeout = query.timeout, .on_gap = query.on_gap};
  SlurmCopier copier(store_, sacct_, common, {.deadline = uptime() + query.timeout});
  if (query.period && query.period->length() > long_overlap) {
    sacct_.each_found(query, [&](Run&& run) { copier.take(std::move(run), query.period->from); });
  } else {
    for (Run& run : sacct_.found(query)) copier.take(std::move(run));
  }
  copier.finish();
  if (gap) throw Error("{}", *gap);
}

Span SlurmPoller::followed(Timestamp now) {
  const Timestamp from = progress_.get(Progress::followed_from).value_or(now);
  const Timestamp to = progress_.get(Progress::followed_to).value_or(from);
  return {std::max(from, progress_.get(Progress::verified_from).value_or(to)),
          std::min(to, progress_.get(Progress::outage_from).value_or(to))};
}

bool SlurmPoller::awaits_repair() {
  return progress_.get(Progress::followed_to) && progress_.get(Progress::verified_from) != 0.0;
}

std::optional<std::string> SlurmPoller::gap_in(Span period) {
  if (const Figure from = progress_.get(Progress::outage_from); from && *from <= period.to)
    return fmt::format(
        "sacct has given no sure answer since {}, and slurmctld may still be handing in jobs; the server checks that ten polls after sacct answers again",
        local_minute(*from));
  if (const Figure from = progress_.get(Progress::unrecorded_from); from && *from <= period.to)
    if (const auto id = unrecorded_job(*from))
      return fmt::format(
          "sacct lacks jobs that agents have measured since {}, such as {}; check `DBD Agent queue size` in `sdiag`, and slurmdbd's log",
          local_minute(*from), *id);
  const Figure from = progress_.get(Progress::unreadable_from);
  const Figure to = progress_.get(Progress::unreadable_to);
  if (from && to && *to >= period.from)
    return fmt::format(
        "sacct gave rows that cannot be read between {} and {}, and the server's log names them",
        local_minute(*from), local_minute(*to));
  return std::nullopt;
}

}  // namespace crossjack
