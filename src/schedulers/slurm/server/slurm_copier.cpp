#include "schedulers/slurm/server/slurm_copier.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/os/clock.h"
#include "base/os/subprocess.h"

namespace crossjack {
namespace {

constexpr std::size_t runs_in_a_transaction = 500;
constexpr std::size_t steps_in_a_transaction = 30'000;

// slurmdbd holds a whole answer in memory, so slices are sized by the runs that the last one had.
constexpr double runs_in_a_slice = 20'000;
constexpr Seconds first_slice = hour;

Seconds next_slice(Seconds length, std::size_t runs, bool with_steps) {
  const double growth = std::min(4.0, runs_in_a_slice / static_cast<double>(runs + 1));
  return std::clamp(std::floor(length * growth), minute, with_steps ? day : 8 * day);
}

}  // namespace

void SlurmCopier::copy_ended(Span period, Order order, bool with_steps,
                             const std::function<bool(Span)>& on_slice) {
  JobQuery query = common_;
  query.only_ended = true;
  // Slurm's times are whole seconds, and a slice includes both its ends.
  Span rest{std::floor(period.from), std::floor(period.to)};
  for (Seconds length = first_slice; rest.from <= rest.to;) {
    const bool forward = order == Order::oldest_first;
    const Span slice =
        rest.within(forward ? Span{rest.from, rest.from + length} : Span{rest.to - length, rest.to});
    rest = forward ? Span{slice.to + 1, rest.to} : Span{rest.from, slice.from - 1};
    query.period = slice;
    // A long slice can meet a burst of jobs. Their steps then come by id, a batch at a time.
    query.without_steps = !with_steps || slice.length() > first_slice;
    const std::size_t before = count_.checked;
    sacct_.each_found(query, [&](Run&& run) { take(std::move(run), period.from); });
    finish();
    if (on_slice && !on_slice(slice)) return;
    length = next_slice(length, count_.checked - before, with_steps);
  }
}

std::optional<Run> SlurmCopier::stored_as(const Run& run) {
  if (const auto waiting = batch_.find(key_of(run)); waiting != batch_.end()) return waiting->second;
  for (Run& stored : store_.runs_of(run.cluster, run.raw_id))
    if (stored.submitted_at == run.submitted_at) return std::move(stored);
  return std::nullopt;
}

void SlurmCopier::take(Run&& found, Timestamp from) {
  ++count_.checked;
  const auto stored = stored_as(found);
  if (!stored && found.ended_at && slurm::Sacct::may_have_run_before(found, from)) return wanted_.add(found);
  if (found.has_all_steps || !found.ended_at) return write(std::move(found), stored);
  if (options_.rereads || !stored || !is_final(*stored) || !confirms(found, *stored)) wanted_.add(found);
}

void SlurmCopier::note_difference(const Run& run, const std::optional<Run>& stored) {
  if (!run.ended_at || *run.ended_at > options_.counts_ends_until) return;
  if (stored && !figures_differ(run, *stored)) return;
  ++(stored ? count_.corrected : count_.missing);
  lower_to(earliest_missed_end_, run.ended_at);
}

void SlurmCopier::write(Run&& reading, const std::optional<Run>& stored) {
  if ((options_.only_ended && !reading.ended_at) || (options_.only_stored && !stored)) return;
  Run run = stored ? with_what_is_known(std::move(reading), *stored) : std::move(reading);
  const bool has_changed = !stored || !confirms(run, *stored) || run.cpu_seconds != stored->cpu_seconds;
  if (on_whole && run.has_all_steps) on_whole(run, has_changed);
  if (!has_changed && is_final(*stored) && (stored->with_whole_job || !run.with_whole_job)) return;
  // The store keeps the later record, and the clock may have been ahead when this one was stored.
  if (stored && stored->recorded_at > wall_time()) run.recorded_at = stored->recorded_at;
  note_difference(run, stored);
  steps_in_batch_ += run.steps.size();
  RunKey key = key_of(run);
  batch_.insert_or_assign(std::move(key), std::move(run));
  if (batch_.size() >= runs_in_a_transaction || steps_in_batch_ >= steps_in_a_transaction) flush();
}

void SlurmCopier::flush() {
  std::vector<Run> runs;
  for (auto& [key, run] : std::exchange(batch_, {})) runs.push_back(std::move(run));
  steps_in_batch_ = 0;
  if (!runs.empty()) store_.put_runs(runs);
}

void SlurmCopier::finish() {
  for (flush(); wanted_.size() > 0; flush()) {
    if (uptime() > options_.deadline) throw ProgramTimeout("sacct is taking long to give so many jobs");
    slurm::WantedJobs batch = wanted_.take_batch();
    sacct_.each_wanted(batch, common_, [&](Run&& run) {
      const auto stored = stored_as(run);
      write(std::move(run), stored);
    });
  }
}

}  // namespace crossjack
