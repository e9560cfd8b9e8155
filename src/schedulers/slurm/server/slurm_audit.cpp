// SlurmPoller's work on the past: the audit, the repair of records that a time window may have cut, and
// the reading of an earlier period.

#include <algorithm>
#include <utility>

#include "schedulers/slurm/dialect.h"
#include "schedulers/slurm/server/slurm_poller.h"

namespace crossjack {
namespace {

// Steps are most of slurmdbd's work, so only the latest jobs are compared with theirs.
constexpr Seconds audited_with_steps = 2 * day;
// Last month's statements need this much. A smaller site is audited further back, up to so many runs.
constexpr Seconds always_audited = 35 * day;
constexpr std::size_t runs_in_an_audit = 1'000'000;

}  // namespace

// These came by an import, or when someone asked for them. Their period's other jobs are not wanted.
void SlurmPoller::repair_older_runs(Timestamp before, SlurmCopier& copier) {
  store_.each_run({0, before}, [&](const Run& run) {
    if (run.scheduler != &slurm::dialect || !follows(run.cluster) || !run.ended_at || is_final(run)) return;
    if (!all_digits(run.raw_id))
      return;  // A saved file lacked the raw id, so Slurm's record has another key.
    copier.wanted().add(run);
    if (copier.wanted().size() >= slurm::WantedJobs::most_ids) copier.finish();
  });
  copier.finish();
}

void SlurmPoller::read_earlier(const std::stop_token& stop) {
  const Figure wanted = progress_.get(SlurmProgress::wanted_from);
  const Figure first = progress_.get(SlurmProgress::followed_from);
  if (!wanted || !first || *wanted >= *first) return;
  if (const auto cause = blindness(0, stop)) throw Error("{}", *cause);
  JobQuery query = common_query(stop);
  bool has_skipped = false;
  query.on_gap = [&](const std::string& /*reason*/) { has_skipped = true; };
  SlurmCopier(store_, sacct_, query, {})
      .copy_ended({*wanted, *first}, SlurmCopier::Order::newest_first, true, [&](Span slice) {
        if (std::exchange(has_skipped, false)) note_unreadable(slice);
        progress_.extend_back_by(slice);
        return true;
      });
}

std::optional<AuditCount> SlurmPoller::audit(Timestamp now, const std::stop_token& stop) {
  const Figure first = progress_.get(SlurmProgress::followed_from);
  const Figure verified = progress_.get(SlurmProgress::verified_from);
  const Figure reached = progress_.get(SlurmProgress::followed_to);
  if (!first || !verified || !reached || *reached < now - hour) return std::nullopt;
  if (const auto cause = blindness(0, stop)) throw Error("{}", *cause);

  JobQuery query = common_query(stop);
  bool has_skipped = false;
  query.on_gap = [&](const std::string& /*reason*/) { has_skipped = true; };
  const Timestamp settled = *reached - overlap;
  const Timestamp recent = std::max(*first, std::floor(now - audited_with_steps));
  const Timestamp unreadable = progress_.get(SlurmProgress::unreadable_from).value_or(now);
  std::vector<Span> skipped_in;
  const auto note_slice = [&](Span slice) {
    if (std::exchange(has_skipped, false)) skipped_in.push_back(slice);
    if (slice.from < progress_.get(SlurmProgress::verified_from).value_or(0))
      progress_.set(SlurmProgress::verified_from, slice.from);
    return true;
  };

  SlurmCopier latest(store_, sacct_, query, {.rereads = true, .counts_ends_until = settled});
  latest.copy_ended({recent, *reached}, SlurmCopier::Order::newest_first, true, note_slice);
  AuditCount count = latest.count();

  SlurmCopier earlier(store_, sacct_, query, {.counts_ends_until = settled});
  earlier.copy_ended({*first, recent - 1}, SlurmCopier::Order::newest_first, false, [&](Span slice) {
    note_slice(slice);
    return *verified > 0 || slice.from > std::min(unreadable, now - always_audited) ||
           count.checked + earlier.count().checked < runs_in_an_audit;
  });
  count += earlier.count();

  if (*verified > 0) {
    SlurmCopier oldest(store_, sacct_, query, {.only_stored = true, .counts_ends_until = settled});
    oldest.on_whole = [&](const Run& /*run*/, bool /*has_changed*/) { ++count.checked; };
    repair_older_runs(*first, oldest);
    count += oldest.count();
    progress_.set(SlurmProgress::verified_from, 0);
  }
  progress_.set(SlurmProgress::unreadable_from, std::nullopt);
  progress_.set(SlurmProgress::unreadable_to, std::nullopt);
  for (const Span slice : skipped_in) note_unreadable(slice);
  return count;
}

}  // namespace crossjack
