#include "schedulers/slurm/sacct.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <thread>

#include "base/calendar_time.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "model/run_versions.h"
#include "schedulers/slurm/gpu_tracking.h"
#include "schedulers/slurm/sacct_parser.h"
#include "schedulers/slurm/visibility.h"

namespace crossjack::slurm {
namespace {

std::string utc(Timestamp time) { return fmt::format("{:%Y-%m-%dT%H:%M:%S}", utc_calendar(time)); }

constexpr double most_windows = 2000;

bool lies_in(const Run& run, Span window, Timestamp now) {
  const bool ends_in_it = run.ended_at ? *run.ended_at <= window.to : window.to >= now - minute;
  return !run.started_at || (*run.started_at >= window.from && ends_in_it);
}

// Requeues and resizes leave a record in one of these states.
bool may_have_later_run(const Run& run) { return was_cut_short(run.state); }

// slurmctld 22.05 replaces provisional records every five seconds, and sacct's times are whole seconds.
constexpr Seconds provisional_for = 7;

// A task's provisional record names no array. The task that keeps the array's raw id starts last and has a
// real record, so an array of quick tasks can look finished while most of them are missing.
bool may_precede_its_tasks(const Run& run, Timestamp now) {
  const bool is_last_task = run.raw_id == run.group_id() && run.id.find('_') != std::string::npos;
  return is_last_task && run.ended_at && run.started_at > now - provisional_for && run.started_at <= now;
}

std::vector<Run> without_provisional_records(const std::function<bool(const OnRun&)>& ask) {
  const Seconds deadline = uptime() + provisional_for;
  while (true) {
    std::vector<Run> found;
    if (ask([&](Run&& run) { found.push_back(std::move(run)); }) || uptime() > deadline) return found;
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
}

}  // namespace

// One column that this version lacks would fail the whole call, so ask which it has.
std::string Sacct::format(const SacctQuery& query) {
  {
    const std::scoped_lock lock(mutex_);
    if (!format_.empty()) return format_;
  }
  const std::string help = to_lower(output_of({{"sacct", "--helpformat"}, {}, query.timeout, query.stop}));
  std::vector<std::string_view> offered;
  for (std::string_view rest = help; !trim(rest).empty();) offered.push_back(take_word(rest));
  std::vector<std::string> columns;
  for (const ColumnInfo& column : column_table)
    if (column.asked && std::ranges::count(offered, to_lower(column.name)) > 0)
      columns.emplace_back(column.name);
  if (columns.empty())
    throw Error("`sacct --helpformat` lists no columns that are known; is this Slurm's sacct?");
  const std::scoped_lock lock(mutex_);
  return format_ = join(columns, ",");
}

bool Sacct::call(const SacctQuery& query, const OnRun& on_run) {
  // No job's name can hold a delimiter that was made up after it.
  const std::string delimiter = "|" + random_hex(4) + "|";
  // Epoch seconds and UTC leave no doubt when the clocks change.
  Invocation sacct{{"sacct", "--parsable2", "--noconvert", "--duplicates", "--delimiter=" + delimiter,
                    "--format=" + format(query)},
                   {"SLURM_TIME_FORMAT=%s", "TZ=UTC", "SLURM_BITSTR_LEN=0"},
                   query.timeout,
                   query.stop};
  auto& arguments = sacct.arguments;
  arguments.push_back(query.users.empty() ? "--allusers" : "--user=" + join(query.users, ","));
  if (!query.accounts.empty()) arguments.push_back("--accounts=" + join(query.accounts, ","));
  if (!query.clusters.empty()) arguments.push_back("--clusters=" + join(query.clusters, ","));
  if (!query.ids.empty()) arguments.push_back("--jobs=" + join(query.ids, ","));
  if (query.period) {
    arguments.push_back("--starttime=" + utc(query.period->from));
    arguments.push_back("--endtime=" + utc(query.period->to + 1));
  }
  if (query.without_steps) arguments.emplace_back("--allocations");
  if (query.only_ended) arguments.emplace_back("--state=BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,TO");

  const Timestamp now = wall_time();
  const std::set<std::string> ids(query.ids.begin(), query.ids.end());
  bool may_lack_tasks = false;
  const auto complete = [&](Run&& run) {
    static GpuTracking gpu_tracking(GpuTracking::also_slurm);
    gpu_tracking.correct(run);
    run.recorded_at = now;
    run.has_all_steps = !query.without_steps && (!query.period || lies_in(run, *query.period, now));
    run.with_whole_job = run.has_all_steps && ids.contains(run.group_id());
    may_lack_tasks |= run.with_whole_job && may_precede_its_tasks(run, now);
    on_run(std::move(run));
  };
  RunCollector collector({.source = "sacct's output",
                          .on_run = complete,
                          .on_problem = [](std::string_view problem) { log_line_sparingly(problem); }});
  SacctParser parser({.delimiter = delimiter, .straight_from_sacct = true}, collector);
  run_program(sacct, [&](std::string_view text) { parser.feed(text); });
  parser.finish();
  collector.finish();
  if (collector.skipped() > 0)
    query.on_gap(fmt::format("{} of sacct could not be read, and the log names them",
                             count_of(static_cast<double>(collector.skipped()), "row")));
  return !may_lack_tasks && collector.latest_provisional_start() <= now - minute;
}

// With MaxQueryTimeRange, slurmdbd refuses a wide window before it sends any row.
bool Sacct::call_in_windows(SacctQuery query, Span period, const OnRun& on_run) {
  std::set<RunKey> seen;  // Of the runs that a later window will show too.
  bool is_firm = true;
  for (Timestamp from = period.from; from <= period.to;) {
    const Span window{from, std::min(period.to, from + widest_window_)};
    query.period = window;
    try {
      is_firm &= call(query, [&](Run&& run) {
        const bool goes_on = !run.ended_at || *run.ended_at > window.to;
        if ((query.only_ended && goes_on) || (!seen.empty() && seen.contains(key_of(run)))) return;
        if (goes_on && window.to < period.to) seen.insert(key_of(run));
        on_run(std::move(run));
      });
      from = window.to + 1;
    } catch (const Error& error) {
      if (std::string_view(error.what()).find("Too wide of a date range") == std::string_view::npos) throw;
      const Seconds half = std::floor(window.length() / 2);
      if (half < 1 || period.length() / half > most_windows)
        throw UsageError(
            "MaxQueryTimeRange in slurmdbd.conf lets sacct read less than {} at a time, and the period is {}; ask for a shorter one, or have an admin run `{}`",
            format_duration(window.length() + 1), format_duration(period.length()), operator_command());
      widest_window_ = half;
    }
  }
  return is_firm;
}

bool Sacct::each_found(const SacctQuery& query, const OnRun& on_run) {
  if (!query.period) return call(query, on_run);
  return call_in_windows(query, {std::floor(query.period->from), std::floor(query.period->to)}, on_run);
}

bool Sacct::each_wanted(WantedJobs& wanted, SacctQuery query, const OnRun& on_run) {
  query.period.reset();
  query.only_ended = query.without_steps = false;
  bool is_firm = true;
  while (wanted.size() > 0) {
    WantedJobs batch = wanted.take_batch();
    query.ids = batch.ids();
    is_firm &= call(query, [&](Run&& run) { batch.take_answer(std::move(run)); });
    batch.hand_over(on_run);
  }
  return is_firm;
}

// A requeue is submitted once the run before it has been cleaned up, which a dead node can hold up for hours.
bool Sacct::may_have_run_before(const Run& run, Timestamp from) {
  return run.submitted_at < from + day && run.id.find('[') == std::string::npos;
}

bool Sacct::each_run(const SacctQuery& query, const OnRun& on_run) {
  WantedJobs cut;
  std::set<std::string> clusters;
  bool is_firm = each_found(query, [&](Run&& run) {
    if (!query.clusters.empty()) clusters.insert(run.cluster);
    if (query.period && !query.without_steps &&
        (!run.has_all_steps || may_have_run_before(run, query.period->from) || may_have_later_run(run) ||
         cut.has(run)))
      return cut.add(run);
    on_run(std::move(run));
  });
  is_firm &= each_wanted(cut, query, on_run);
  // sacct shows no job and exits with 0 for a cluster that does not exist, and for jobs that are private.
  try {
    if (clusters.size() < query.clusters.size()) check_cluster_names(query);
    if (const auto hidden = query.ids.empty() ? hidden_jobs(query) : std::nullopt) query.on_gap(*hidden);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    query.on_gap(error.what());
  }
  return is_firm;
}

std::string Sacct::batch_script(const std::string& cluster, const std::string& id) {
  if (output_of({{"sacct", "--help"}}).find("--batch-script") == std::string::npos) return "";
  const std::string output =
      output_of({{"sacct", "--batch-script", "--clusters=" + cluster, "--jobs=" + id}});
  const auto start = output.find("\n#!");
  return start == std::string::npos ? "" : output.substr(start + 1);
}

std::vector<Run> Sacct::runs(const SacctQuery& query) {
  return without_provisional_records([&](const OnRun& on_run) { return each_run(query, on_run); });
}

std::vector<Run> Sacct::found(const SacctQuery& query) {
  return without_provisional_records([&](const OnRun& on_run) { return each_found(query, on_run); });
}

}  // namespace crossjack::slurm
