#include "programs/server/facts_keeper.h"

#include <set>
#include <thread>

#include "analysis/alerts/facts.h"
#include "analysis/report/join.h"
#include "base/os/clock.h"
#include "base/os/log.h"
#include "model/wire/facts_codec.h"
#include "sources/jobstats/js1.h"

namespace crossjack {
namespace {

constexpr std::size_t runs_settled_at_once = 2000;
constexpr Seconds longest_catching_up = 10;

std::optional<JobstatsSummary> readable_summary(const Run& run) {
  try {
    return jobstats::decode(run.admin_comment);
  } catch (const Error&) {
    return std::nullopt;  // The job's own report says so.
  }
}

}  // namespace

std::string FactsKeeper::facts_of(const Run& run, Timestamp now) {
  const auto summary = readable_summary(run);
  const JobstatsSummary* const stored = summary ? &*summary : nullptr;
  const bool has_usages =
      run.started_at && std::ranges::any_of(usage_names({{run}}), [&](const std::string& name) {
        return !jobs_.usages_named(name).empty();
      });
  if (!has_usages)
    return wire::encode_facts(alerts::origin_of(run), run.node_list, alerts::facts_from(run, stored));
  // Its other runs claim their own usages.
  for (JobPart& part : parts_of(store_.runs_of(run.cluster, run.raw_id))) {
    const auto place = std::ranges::find(part, run.submitted_at,
                                         [](const MeasuredRun& other) { return other.record.submitted_at; });
    if (place == part.end()) continue;
    // Report::runs leaves out HTCondor records that never started, so the index skips them too.
    const auto index =
        static_cast<std::size_t>(std::count_if(part.begin(), place, [&](const MeasuredRun& other) {
          return !run.scheduler->numbers_attempts || other.record.started_at;
        }));
    const Report report = jobs_.measured({part.back().record.id, {part}, now});
    Job job{run.id, {part}, now};
    if (run.scheduler->owner_edits_record)
      jobs_.attach_measurements(job);  // It is charged by its agent's slot and times.
    const Run& charged = job.parts.front().at(static_cast<std::size_t>(place - part.begin())).record;
    return wire::encode_facts(
        alerts::origin_of(run), run.node_list,
        alerts::facts_from(run.scheduler->owner_edits_record ? charged : run,
                           report.runs.empty() ? report : report.runs.at(index), stored));
  }
  return "";
}

bool FactsKeeper::settle_some(Timestamp now) {
  // Another server's clock may be ahead.
  constexpr const char* cursor = "facts";
  settled_until_ = std::max(
      {settled_until_, now - settling_time, store_.is_shared() ? store_.cursor(cursor).value_or(0) : 0});
  auto changes = store_.changed_runs({-1, settled_until_}, runs_settled_at_once);
  if (changes.empty()) return false;
  std::set<std::tuple<std::string, std::string, Timestamp>> done;
  for (auto& [change, run, facts] : changes) {
    const bool is_due = run.started_at && run.ended_at <= settled_until_;
    if (!is_due || !done.emplace(run.raw_id, run.cluster, run.submitted_at).second) continue;
    try {
      facts = facts_of(run, now);
    } catch (const StoreFailure&) {
      throw;
    } catch (const Error& error) {
      log_sparingly("cannot sum up job {}: {}", run.raw_id, error.what());
    }
  }
  if (store_.is_shared()) store_.put_cursor(cursor, settled_until_);
  store_.put_facts(changes);
  return true;
}

void FactsKeeper::catch_up(Timestamp now, const std::stop_token& stop) {
  // The pause lets a request in.
  for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    const std::scoped_lock lock(mutex_);
    const auto store_lock = store_.lock(LockName::summing_up);
    if (!settle_some(now)) return;
  }
}

void FactsKeeper::append_unsettled(std::string& page, Span period, Timestamp now) {
  std::vector<Run> runs = store_.running_runs();
  std::ranges::move(store_.waiting_runs(), std::back_inserter(runs));
  for (ChangedRun& changed : store_.changed_runs({settled_until_, 1e18}, std::numeric_limits<int>::max()))
    if (changed.run.ended_at > settled_until_ && changed.run.ended_at >= period.from)
      runs.push_back(std::move(changed.run));
  // A job may have started or ended between those questions, so the last word counts.
  std::set<std::tuple<std::string, std::string, Timestamp>> done;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run)
    if (run->submitted_at <= period.to && done.emplace(run->raw_id, run->cluster, run->submitted_at).second)
      if (const std::string facts = facts_of(*run, now); !facts.empty()) wire::append_facts(page, facts);
}

std::string FactsKeeper::page(Span period, bool is_first, std::size_t limit, Timestamp now) {
  std::string page;
  if (const auto warning = is_first ? poller_.complete_period({}, period, now) : std::nullopt)
    wire::append_warning(page, *warning);
  const std::scoped_lock lock(mutex_);
  const auto store_lock = store_.lock(LockName::summing_up);
  for (const Seconds deadline = uptime() + longest_catching_up; settle_some(now);)
    if (uptime() > deadline)
      throw Refusal(503, "the server is still working through imported jobs; try again in a minute");
  const auto next =
      store_.each_facts(period, limit, [&](std::string_view facts) { wire::append_facts(page, facts); });
  if (next) {
    wire::append_next_end(page, *next);
  } else {
    append_unsettled(page, period, now);
    if (const auto damage = store_.damage())
      wire::append_warning(page, fmt::format("jobs may be missing: {}", *damage));
  }
  return page;
}

}  // namespace crossjack
