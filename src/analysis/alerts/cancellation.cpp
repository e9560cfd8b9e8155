#include "analysis/alerts/cancellation.h"

#include <fmt/core.h>

#include "analysis/alerts/measures.h"
#include "base/text.h"

namespace crossjack::alerts {
namespace {

// Those that are not set are unmeasured.
struct Windows {
  explicit Windows(const Entry& entry)
      : first(entry.number("first_warning_minutes") * minute),
        second(entry.number("second_warning_minutes") * minute),
        cancel(entry.number("cancel_minutes") * minute),
        sliding_warning(entry.number("sliding_warning_minutes") * minute),
        sliding_cancel(entry.number("sliding_cancel_minutes") * minute) {
    if (std::isnan(first)) first = std::exchange(second, unmeasured);
    // Nobody goes unwarned.
    if (std::isnan(first))
      first = std::max(cancel - entry.number("sampling_period_minutes") * minute, cancel / 2);
  }

  Seconds first;
  Seconds second;
  Seconds cancel;
  Seconds sliding_warning;
  Seconds sliding_cancel;
};

enum class Activity { busy, idle, unknown };

// What the job's cards show, as far as it is certain.
class Evidence {
 public:
  Evidence(const Entry& entry, const Report& run, Timestamp now)
      : run_(run),
        start_(run.start_time.value_or(now)),
        threshold_(entry.number("gpu_frac_threshold")),
        until_(now) {
    for (const GpuCard& card : run.gpu.cards) until_ = std::min(until_, card.measured_until.value_or(0));
  }

  [[nodiscard]] bool has_all_cards() const {
    return run_.gpu.allocated > 0.0 && count(run_.gpu.cards.size()) == run_.gpu.allocated &&
           std::ranges::all_of(run_.gpu.cards, [](const GpuCard& card) {
             return card.utilization && !card.sensor_failed && card.measured_since && card.measured_until;
           });
  }
  // Of the card that was heard of least recently.
  [[nodiscard]] Timestamp until() const { return until_; }

  [[nodiscard]] double idle_since(Timestamp from) const {
    return static_cast<double>(std::ranges::count_if(run_.gpu.cards, [&](const GpuCard& card) {
      return card.last_busy_time ? *card.last_busy_time < from : card.utilization == 0.0;
    }));
  }

  [[nodiscard]] Activity since(Timestamp from) const {
    const double cards = count(run_.gpu.cards.size());
    if ((cards - idle_since(from)) / cards >= threshold_) return Activity::busy;
    // Slurm's clock for a job starts a little before the job is on its nodes.
    const Timestamp due = std::max(from, start_ + 2 + std::min(2 * minute, (until_ - start_) / 20));
    const bool is_unbroken =
        std::ranges::all_of(run_.gpu.cards, [&](const GpuCard& card) { return card.measured_since <= due; });
    return is_unbroken ? Activity::idle : Activity::unknown;
  }

 private:
  const Report& run_;
  Timestamp start_;
  double threshold_;
  Timestamp until_;
};

struct Situation {
  const Windows& windows;
  const Evidence& evidence;
  const std::optional<Warning>& warning;
  Timestamp start;
  Seconds elapsed;
  Seconds suspended;

  // Running time that has been measured since the warning.
  [[nodiscard]] Seconds since_warning() const {
    return warning ? std::min(elapsed - warning->elapsed, evidence.until() - warning->sent_at) : 0;
  }
  [[nodiscard]] Decision waiting(Seconds grace) const {
    return {.reason = fmt::format("it was warned, and has {} left",
                                  format_duration(std::ceil(std::max(1.0, grace - since_warning()))))};
  }
};

Decision judge_first_window(const Situation& job) {
  const Windows& windows = job.windows;
  const Seconds grace = windows.cancel - windows.first;
  Decision decision{.reason = fmt::format("idle since it started, {} ago", format_duration(job.elapsed))};
  if (!job.warning) {
    decision.step = Step::first_warning;
  } else if (job.since_warning() >= grace && job.elapsed >= windows.cancel) {
    decision.step = Step::cancel;
  } else if (job.warning->step == Step::first_warning &&
             job.since_warning() >= windows.second - windows.first) {
    decision.step = Step::second_warning;
  } else {
    decision = job.waiting(grace);
  }
  decision.idle_gpus = job.evidence.idle_since(0);
  decision.grace = grace - job.since_warning();
  return decision;
}

Decision judge_sliding_window(const Situation& job) {
  const Windows& windows = job.windows;
  const Seconds grace = windows.sliding_cancel - windows.sliding_warning;
  // Nothing tells when it was suspended, so all of that is taken to lie in the window.
  const auto last = [&](Seconds length) { return job.evidence.until() - length - job.suspended; };
  const bool still_holds =
      job.warning && job.warning->step == Step::sliding_warning &&
      job.evidence.since(std::min(job.warning->sent_at, last(windows.sliding_warning))) == Activity::idle;
  if (still_holds) {
    const Timestamp from = last(windows.sliding_cancel);
    if (job.since_warning() < grace || from < job.start || job.evidence.since(from) != Activity::idle)
      return job.waiting(grace);
    return {Step::sliding_cancel,
            fmt::format("idle for the last {}", format_duration(windows.sliding_cancel)), false,
            job.evidence.idle_since(from)};
  }
  const Timestamp from = last(windows.sliding_warning);
  const Activity activity = job.evidence.since(from);
  if (activity == Activity::busy) return {.reason = "its GPUs are in use", .is_void = true};
  if (activity == Activity::unknown) return {.reason = "its measurements have a gap", .is_void = true};
  if (from < job.start) return {.reason = "it is too young", .is_void = true};
  return {Step::sliding_warning,
          fmt::format("idle for the last {}", format_duration(windows.sliding_warning)), true,
          job.evidence.idle_since(from), grace};
}

}  // namespace

const Rule cancel_zero_gpu_jobs{
    .flag = "cancel-zero-gpu-jobs",
    .folder = "cancel_zero_gpu_jobs",
    .title = "Running jobs with idle GPUs",
    .help =
        "Running jobs whose GPUs are idle. With `--email`, it warns their owners and then cancels the jobs. `--all` never includes it.",
    .resource = Resource::gpu,
    .keys = {{"sampling_period_minutes", Key::Type::required},
             {"first_warning_minutes"},
             {"second_warning_minutes"},
             {"cancel_minutes"},
             {"sliding_warning_minutes"},
             {"sliding_cancel_minutes"},
             {.name = "gpu_frac_threshold", .usual = 1, .most = 1},
             {"max_interactive_hours"},
             {"max_interactive_gpus"},
             {.name = "max_cancellations", .usual = 10},
             {.name = "max_data_age_minutes", .usual = 3},
             {"do_not_cancel", Key::Type::flag},
             {"warnings_to_admin", Key::Type::flag},
             {"email_file_first_warning", Key::Type::text},
             {"email_file_second_warning", Key::Type::text},
             {"email_file_cancel", Key::Type::text},
             {"email_file_sliding_warning", Key::Type::text},
             {"email_file_sliding_cancel", Key::Type::text},
             // These paced and cached queries that are not needed here.
             {"jobid_cache_path", Key::Type::text},
             {"warning_frac"},
             {"fraction_of_period"}},
    .mail_columns = "JobID,Name,Cluster,Partition,GPUs-Allocated,GPUs-Unused,Hours",
    .log_columns = {Columns::for_each_job, "JobID,Partition,GPUs-Allocated,GPUs-Unused,Hours"}};

std::string fault_in_times(const Entry& entry) {
  const Windows windows(entry);
  if (!entry.has("cancel_minutes") && !entry.has("sliding_cancel_minutes"))
    return "it needs cancel_minutes, or sliding_warning_minutes and sliding_cancel_minutes";
  if (entry.has("sliding_warning_minutes") != entry.has("sliding_cancel_minutes"))
    return "sliding_warning_minutes and sliding_cancel_minutes go together";
  if (windows.sliding_warning <= 0 || windows.sliding_warning >= windows.sliding_cancel)
    return "sliding_warning_minutes must be above zero and below sliding_cancel_minutes";
  if (entry.has("cancel_minutes") && (!(windows.first > 0 && windows.first < windows.cancel) ||
                                      windows.second <= windows.first || windows.second >= windows.cancel))
    return "first_warning_minutes, second_warning_minutes and cancel_minutes must be above zero, and in rising order";
  return "";
}

bool may_be_cancelled(const Entry& entry, const JobFacts& job) {
  const Windows windows(entry);
  const bool is_old_enough =
      (entry.has("cancel_minutes") && job.elapsed >= windows.first) || job.elapsed >= windows.sliding_warning;
  const bool is_short_session = job.is_interactive() &&
                                job.time_limit <= entry.number("max_interactive_hours") * hour &&
                                job.gpus <= entry.number("max_interactive_gpus");
  return job.started_at > 0 && job.ended_at == 0 && job.gpus > 0 && is_old_enough && !is_short_session &&
         entry.covers(*job.origin) && !entry.excluded_users.contains(job.origin->user) &&
         entry.covers_nodes_of(job);
}

Decision decide(const Entry& entry, const Report& run, const std::optional<Warning>& warning, Timestamp now) {
  if (run.state != JobState::running || !run.start_time || !run.elapsed_seconds)
    return {.reason = fmt::format("it is {}", to_lower(name_of(run.state)))};
  if (is_component_id(run.id)) return {.reason = "it is a part of a heterogeneous job"};
  if (run.gpu.in_doubt) return {.reason = "it is uncertain which GPUs are its own"};
  if (run.gpu.shared) return {.reason = "it shares a GPU"};
  const Evidence evidence(entry, run, now);
  if (!evidence.has_all_cards()) return {.reason = "not all of its GPUs are measured"};
  if (now - evidence.until() > entry.number("max_data_age_minutes") * minute)
    return {.reason = fmt::format("its last measurement is {} old",
                                  format_duration(std::round(now - evidence.until())))};

  const Windows windows(entry);
  const Seconds elapsed = *run.elapsed_seconds;
  const Seconds measured = elapsed - (now - evidence.until());
  const Situation job{windows,         evidence, warning,
                      *run.start_time, elapsed,  std::max(0.0, now - *run.start_time - elapsed - 1)};
  const Activity whole_run = evidence.since(0);
  const bool in_sliding_grace = warning && warning->step == Step::sliding_warning;
  if (entry.has("cancel_minutes") && whole_run == Activity::idle && !in_sliding_grace)
    return measured >= windows.first ? judge_first_window(job)
                                     : Decision{.reason = "it has not been measured for long enough"};
  if (entry.has("sliding_cancel_minutes")) return judge_sliding_window(job);
  return {.reason = whole_run == Activity::busy ? "its GPUs have been in use" : "its measurements have a gap",
          .is_void = true};
}

Placeholders cancellation_placeholders(const Entry& entry, Step step) {
  const Windows windows(entry);
  const bool is_sliding = step == Step::sliding_warning || step == Step::sliding_cancel;
  Placeholders values{{"CLUSTER", entry.cluster},
                      {"SAMPLING", plain(entry.number("sampling_period_minutes"))}};
  const auto add = [&](const char* in_minutes, const char* in_hours, Seconds length) {
    if (std::isnan(length)) return;
    values[in_minutes] = plain(rounded(length / minute, 2));
    values[in_hours] = plain(rounded(length / hour, 2));
  };
  add("CANCEL-MIN", "CANCEL-HRS", is_sliding ? windows.sliding_cancel : windows.cancel);
  add("MINUTES-1ST", "HOURS-1ST", windows.first);
  add("MINUTES-2ND", "HOURS-2ND", std::fmax(windows.second, windows.first));
  add("WARNING-MIN", "WARNING-HRS", windows.sliding_warning);
  return values;
}

}  // namespace crossjack::alerts
