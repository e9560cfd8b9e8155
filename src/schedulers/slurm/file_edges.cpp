#include "schedulers/slurm/file_edges.h"

#include <cmath>

#include "base/calendar_time.h"
#include "model/resize.h"

namespace crossjack::slurm {
namespace {

// As people end a period: at 12:00:00, or at 23:59:59.
bool is_round(Timestamp moment, Seconds unit) {
  const Timestamp local = moment + static_cast<Seconds>(local_calendar(moment).tm_gmtoff);
  return std::fmod(local + 1, unit) <= 1;
}

bool has_own_times(const Run& run) { return run.started_at && !run.undated; }

// A job that started as it was submitted has no earlier part.
bool has_waited(const Run& run) { return run.started_at > run.submitted_at + minute; }

bool has_too_much_cpu_time(const Run& run) { return outlasts_running_time(run) && !shows_resize(run); }

}  // namespace

// Jobs that were submitted together often start and end together.
void FileEdges::Edge::add(const Run& run, Timestamp run_origin) {
  const auto run_group = std::string_view(run.id).substr(0, run.id.find_first_of("_+"));
  if (group.empty()) {
    group = run_group;
    user = run.user;
    origin = run_origin;
  } else if (run_group != group &&
             (std::abs(run_origin - origin) > 5 * minute || (run.user != user && run_origin == 0) ||
              (run_origin != origin && is_round(moment.value_or(0), day)))) {
    ++strangers;
  }
}

bool FileEdges::Edge::is_cut(const Named& named, bool is_shared) const {
  return (is_proven && has_others) || is_shared ||
         (named.may_cut && (!named.moment || named.moment == moment));
}

void FileEdges::name(Named start, Named end) {
  named_start_ = start;
  named_end_ = end;
}

void FileEdges::note(const Run& run) {
  if (!has_own_times(run)) return;
  if (!start_.moment || run.started_at < start_.moment)
    start_ = {.moment = run.started_at, .has_others = start_.moment.has_value()};
  start_.has_others |= run.started_at > start_.moment;
  if (is_at_start(run)) start_.add(run, run.submitted_at);
  if (run.ended_at > end_.moment) end_ = {.moment = run.ended_at, .has_others = end_.moment.has_value()};
  end_.has_others |= run.ended_at && run.ended_at < end_.moment;
  // One scancel, or one failure, ends many jobs at once.
  if (is_at_end(run) && run.state != JobState::cancelled && run.state != JobState::node_fail &&
      run.state != JobState::preempted && run.state != JobState::requeued && run.state != JobState::failed)
    end_.add(run, run.started_at.value_or(0));
}

bool FileEdges::is_at_start(const Run& run) const {
  return run.started_at == start_.moment && has_waited(run);
}

bool FileEdges::is_at_end(const Run& run) const { return run.ended_at && run.ended_at == end_.moment; }

void FileEdges::note_cpu_time(const Run& run) {
  if (!has_own_times(run) || is_at_start(run) == is_at_end(run) || !has_too_much_cpu_time(run)) return;
  (is_at_start(run) ? start_ : end_).is_proven = true;
}

Cuts FileEdges::cuts_in(const Run& run) const {
  if (!has_own_times(run)) return {};
  const auto is_shared = [&](const Edge& edge, Seconds round_unit) {
    if (edge.strangers == 0) return false;
    if (!edge.has_others) return edge.origin > 0 && is_round(edge.moment.value_or(0), day);
    return edge.strangers > 1 || is_round(edge.moment.value_or(0), round_unit);
  };
  // On a busy cluster, two jobs end in a file's last second by chance.
  Cuts cuts{.start = is_at_start(run) && start_.is_cut(named_start_, is_shared(start_, 1)),
            .end = is_at_end(run) && end_.is_cut(named_end_, is_shared(end_, minute))};
  // A job that is not confined to its CPUs has too much as well. Files that were joined have edges inside.
  cuts.either = has_too_much_cpu_time(run) &&
                ((is_at_start(run) && start_.has_others) || (is_at_end(run) && end_.has_others) ||
                 is_round(run.started_at.value_or(0), day) || is_round(run.ended_at.value_or(minute), day));
  return cuts;
}

}  // namespace crossjack::slurm
