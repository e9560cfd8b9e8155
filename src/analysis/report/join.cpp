#include "analysis/report/join.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "analysis/report/distinct_usages.h"
#include "analysis/report/live_record.h"
#include "analysis/report/resize.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "model/job_id.h"

namespace crossjack {
namespace {

// How far a usage may lie outside its run: clocks differ, and killed jobs take time to end.
constexpr Seconds clock_allowance = 2 * minute;

// Whether "40_[5-9%2]", the tasks that are still queued, holds "40_7".
bool holds_task(const std::string& queued, const std::string& id) {
  if (!queued.ends_with(']')) return false;
  const auto tasks = expand_hostlist(queued.substr(0, queued.find_first_of("%]")) + "]");
  return tasks && std::ranges::count(*tasks, id) > 0;
}

bool is_named(const Run& run, const std::string& id) {
  return run.id == id || run.raw_id == id || run.group_id() == id || std::ranges::count(run.sluids, id) > 0;
}

// Of two records with one id, time of submission and attempt. Without that time, only their figures tell a
// requeued run from a repeated row.
bool is_repeat(const Run& a, const Run& b) {
  if (queued_at(a) > 0 || a.scheduler->numbers_attempts) return true;
  if (!a.ended_at || !b.ended_at) return !was_cut_short(a.state) && !was_cut_short(b.state);
  const auto agree = [](Figure x, Figure y) { return !x || !y || std::abs(*x - *y) < 1; };
  return (a.state == b.state || a.state == JobState::none || b.state == JobState::none) &&
         agree(a.elapsed_seconds, b.elapsed_seconds) &&
         (!was_cut_short(a.state) || agree(a.cpu_seconds, b.cpu_seconds));
}

// Leaves one record of each run, oldest run first.
void drop_repeats(std::vector<Run>& records) {
  const auto identity = [](const Run& run) {
    const Timestamp time = run.scheduler->numbers_attempts ? run.submitted_at : queued_at(run);
    return std::tuple<Timestamp, std::uint32_t, const std::string&, const std::string&, const std::string&>(
        time, run.attempt.number, run.cluster, run.id, run.user);
  };
  std::ranges::stable_sort(records, {}, identity);
  constexpr std::size_t most_undated_runs = 100;  // Among which a repeat is looked for.
  std::size_t first = 0;                          // Of those kept with this identity.
  std::size_t kept = 0;
  for (Run& run : records) {
    if (kept > 0 && identity(records[first]) != identity(run)) first = kept;
    const auto alike =
        std::span(records).first(kept).subspan(std::max(first, kept - std::min(kept, most_undated_runs)));
    const auto known = std::ranges::find_if(alike, [&](const Run& each) { return is_repeat(each, run); });
    if (known != alike.end()) {
      *known = merged(std::move(*known), std::move(run));
    } else if (&records[kept++] != &run) {
      records[kept - 1] = std::move(run);
    }
  }
  records.resize(kept);
  if (records.size() < 2 || queued_at(records.front()) > 0) return;
  // Without times, the run that was not cut short is the last.
  std::ranges::stable_sort(records, [&](const Run& a, const Run& b) {
    return identity(a) != identity(b) ? identity(a) < identity(b)
                                      : was_cut_short(a.state) && !was_cut_short(b.state);
  });
}

// DAGMan's own job, or a node where that is not among the records.
const Run* member_of_dag(const std::vector<Run>& records, const std::string& id) {
  const Run* found = nullptr;
  bool is_other_job = false;
  for (const Run& run : records) {
    const bool is_manager = run.dag == run.group_id();
    const bool has_manager = found != nullptr && found->dag == found->group_id();
    // Anyone can claim to be a node of any job, so without a manager the job with that number stands.
    is_other_job |= run.dag.empty() && is_named(run, id);
    if (run.dag == group_of(id) && (is_manager || (!has_manager && !is_other_job))) found = &run;
    if (!is_manager && is_named(run, id)) found = nullptr;  // A later job has the number.
  }
  return id == group_of(id) || id.ends_with(".0") ? found : nullptr;
}

Job whole_dag(std::vector<Run> records, const Run& member, Timestamp now) {
  const Timestamp from = member.dag == member.group_id() ? member.submitted_at : 0;
  std::erase_if(records, [&](const Run& run) {
    return run.dag != member.dag || run.cluster != member.cluster || run.user != member.user ||
           run.submitted_at < from;
  });
  Job job{member.dag, all_parts(std::move(records)), now};
  std::ranges::sort(job.parts, id_precedes,
                    [](const JobPart& part) -> std::string_view { return part.back().record.id; });
  return job;
}

}  // namespace

std::vector<JobPart> parts_of(std::vector<Run> records) {
  drop_repeats(records);
  std::vector<JobPart> parts;
  for (Run& run : records) {
    if (parts.empty() || !continues(run, parts.back().back().record)) parts.emplace_back();
    parts.back().push_back({std::move(run), {}, {}, {}});
  }
  for (JobPart& part : parts) settle_resizes(part);
  return parts;
}

std::vector<JobPart> all_parts(std::vector<Run> records) {
  std::map<std::pair<std::string, std::string>, std::vector<Run>> by_id;
  for (Run& run : records) by_id[{run.cluster, run.id}].push_back(std::move(run));
  records = std::vector<Run>();
  std::vector<JobPart> parts;
  for (auto& [id, runs] : by_id) std::ranges::move(parts_of(std::move(runs)), std::back_inserter(parts));
  std::ranges::stable_sort(parts, [](const JobPart& left, const JobPart& right) {
    const Run& a = left.front().record;
    const Run& b = right.front().record;
    return a.submitted_at != b.submitted_at ? a.submitted_at < b.submitted_at : id_precedes(a.id, b.id);
  });
  return parts;
}

std::vector<std::string> names_of(const Run& run) {
  std::vector<std::string> names = run.sluids;
  names.push_back(run.group_id());
  if (run.raw_id != run.group_id()) names.push_back(run.raw_id);
  if (!run.dag.empty() && run.dag != run.group_id()) names.push_back(run.dag);
  return names;
}

std::optional<Job> select_job(std::vector<Run> records, const std::string& id, Timestamp now) {
  drop_repeats(records);
  if (const Run* member = member_of_dag(records, id)) {
    const Run copy = *member;
    return whole_dag(std::move(records), copy, now);
  }
  auto newest =
      std::find_if(records.rbegin(), records.rend(), [&](const Run& run) { return is_named(run, id); });
  if (newest == records.rend())
    newest = std::find_if(records.rbegin(), records.rend(),
                          [&](const Run& run) { return holds_task(run.id, id); });
  if (newest == records.rend()) return std::nullopt;

  const Run chosen = *newest;
  const bool whole_group = chosen.group_id() == id;
  std::map<std::string, std::vector<Run>> by_raw_id;
  for (Run& run : records) {
    const bool belongs = whole_group ? run.group_id() == id : run.id == chosen.id;
    if (belongs && run.cluster == chosen.cluster && run.user == chosen.user)
      by_raw_id[run.raw_id].push_back(std::move(run));
  }

  // Parts are submitted together, so those from long before are of an earlier job with this id.
  Job job{whole_group ? id : chosen.id, {}, now};
  Timestamp submitted_at = chosen.submitted_at;
  for (auto& [raw_id, runs] : by_raw_id) {
    job.parts.push_back(std::move(parts_of(std::move(runs)).back()));
    if (raw_id == chosen.raw_id)
      submitted_at =
          std::min(job.parts.back().front().record.submitted_at, job.parts.back().back().record.submitted_at);
  }
  std::erase_if(job.parts, [&](const JobPart& part) {
    const Run& last = part.back().record;
    // Where an owner can edit the time of submission, the part must also have ended by then.
    return last.submitted_at < submitted_at - hour &&
           (!last.scheduler->owner_edits_record || last.ended_at.value_or(now) < submitted_at);
  });
  std::ranges::sort(job.parts, id_precedes,
                    [](const JobPart& part) -> std::string_view { return part.back().record.id; });
  if (!chosen.scheduler->has_arrays && job.parts.size() == 1) job.id = chosen.id;
  return job;
}

std::vector<std::string> usage_names(const JobPart& part) {
  std::vector<std::string> names;
  for (const MeasuredRun& run : part) {
    if (!run.record.started_at) continue;
    if (names.empty()) names.push_back(run.record.raw_id);
    names.insert(names.end(), run.record.sluids.begin(), run.record.sluids.end());
  }
  return names;
}

namespace {

// The seconds in common, or less than zero by the seconds in between.
Seconds closeness(const Run& run, const NodeUsage& usage, Timestamp now) {
  const bool other_run =
      is_sluid(usage.key.job) && !run.sluids.empty() && std::ranges::count(run.sluids, usage.key.job) == 0;
  if (!run.started_at || other_run) return -std::numeric_limits<Seconds>::infinity();
  Span allocation = allocation_span(run, now);
  allocation.to += 1;
  const Span both = allocation.within(usage.lifetime());
  return both.to - both.from;
}

// The server takes any difference between its clock and a node's for the node's fault. If it was the
// server's clock that was off, the node's own times fit the scheduler's and the corrected ones do not.
void undo_false_offset(NodeUsage& usage, const JobPart& part, Timestamp now) {
  constexpr Seconds rounding = 2;
  const Seconds offset = usage.clock_offset;
  if (offset == 0) return;
  // The seconds by which it begins before the best run, or ends after it.
  const auto misfit = [&](Seconds tried) {
    Seconds least = std::numeric_limits<Seconds>::infinity();
    const Span life{usage.started_at + tried, usage.lifetime().to - offset + tried};
    for (const MeasuredRun& run : part) {
      if (!run.record.started_at) continue;
      Span allocation = allocation_span(run.record, now);
      if (is_resized(run))  // A cgroup lives through a resize.
        allocation = {allocation_span(part.front().record, now).from,
                      allocation_span(part.back().record, now).to};
      least = std::min(least,
                       std::max(0.0, allocation.from - life.from) + std::max(0.0, life.to - allocation.to));
    }
    return least;
  };
  if (misfit(0) < clock_allowance && misfit(0) + rounding < misfit(offset) / 2) usage.clock_offset = 0;
}

// If both clocks were off, neither time fits, and only the record tells when a short job ran.
void move_to_only_run(NodeUsage& usage, const JobPart& part, Timestamp now) {
  const Run& run = part.front().record;
  if (usage.clock_offset == 0 || part.size() > 1 || !run.ended_at || was_cut_short(run.state) ||
      !usage.ended_at)
    return;
  const Span allocation = allocation_span(run, now);
  const Span life = usage.lifetime();
  const Seconds apart = -closeness(run, usage, now);
  if (apart > clock_allowance && apart < hour &&
      std::abs(life.length() - allocation.length()) < clock_allowance)
    usage.clock_offset += allocation.from - life.from;
}

void hint(MeasuredRun& run, std::string text) {
  constexpr std::size_t most_hints = 2;
  if (run.hints.size() < most_hints && std::ranges::count(run.hints, text) == 0)
    run.hints.push_back(std::move(text));
}

// A slot's cgroup lasts for one run, and its agent names the schedd. A run that is known only from the job's
// totals learns its machine from the agent.
void attach_to_slot_run(JobPart& part, NodeUsage usage, Timestamp now) {
  MeasuredRun& run = *std::ranges::max_element(
      part, {}, [&](const MeasuredRun& each) { return closeness(each.record, usage, now); });
  Run& record = run.record;
  const Seconds near = closeness(record, usage, now);
  if (near < -clock_allowance ||
      (!usage.key.cluster.empty() && to_lower(usage.key.cluster) != record.cluster))
    return;
  const auto is_on_its_machine = [&] {
    return to_lower(short_host_name(record.node_list)) == to_lower(short_host_name(usage.key.node));
  };
  // An owner can edit the machine in the ad, but not the schedd and the job that the startd named.
  const bool is_vouched_for = !usage.key.cluster.empty() && run.usages.empty() && !is_on_its_machine();
  if ((record.node_list.empty() || is_vouched_for) && record.attempt.count == 1 && record.nodes == 1.0 &&
      near > 0)
    record.node_list = usage.key.node;
  if (is_on_its_machine()) {
    usage.key.node = record.node_list;
    run.usages.push_back(std::move(usage));
  } else if (!record.node_list.empty() && near > 0) {
    hint(
        run,
        fmt::format(
            "An agent measured this job on '{}', and {} says that it ran on '{}'. An admin can set agent.node there.",
            usage.key.node, record.scheduler->title, record.node_list));
  }
}

}  // namespace

void attach_usages(JobPart& part, std::vector<NodeUsage> usages, Timestamp now) {
  // For each run, Slurm's name of a node by its first label.
  std::vector<std::multimap<std::string, std::string, std::less<>>> node_names(part.size());
  for (std::size_t i = 0; i < part.size(); ++i)
    for (const std::string& node : nodes_of(part[i].record))
      node_names[i].emplace(short_host_name(node), node);

  // A usage may come twice: under both its job's names, or stored as well as live.
  keep_distinct(usages, [&](const UsageKey& key) {
    return (key.cluster.empty() || key.cluster == part.front().record.cluster) &&
           std::ranges::any_of(node_names,
                               [&](const auto& names) { return names.contains(short_host_name(key.node)); });
  });

  std::map<std::string, int> usages_on;
  for (const NodeUsage& usage : usages) ++usages_on[usage.key.node];

  for (NodeUsage& usage : usages) {
    undo_false_offset(usage, part, now);
    if (part.front().record.scheduler->has_slots) {
      attach_to_slot_run(part, std::move(usage), now);
      continue;
    }
    if (usages_on[usage.key.node] == 1) move_to_only_run(usage, part, now);
    const auto name_in = [&](const MeasuredRun& run) {
      const auto [first, last] = node_names[static_cast<std::size_t>(&run - part.data())].equal_range(
          short_host_name(usage.key.node));
      const auto exact =
          std::find_if(first, last, [&](const auto& entry) { return entry.second == usage.key.node; });
      return first == last ? std::string() : (exact == last ? first : exact)->second;
    };
    MeasuredRun& run = *std::ranges::max_element(part, {}, [&](const MeasuredRun& each) {
      const Seconds near = closeness(each.record, usage, now);
      return std::pair(near >= -clock_allowance && !name_in(each).empty(), near);
    });
    if (closeness(run.record, usage, now) < -clock_allowance) continue;
    const std::string node = name_in(run);
    const bool same_cluster = usage.key.cluster.empty() || usage.key.cluster == run.record.cluster;
    if (same_cluster && !node.empty()) {
      usage.key.node = node;
      run.usages.push_back(std::move(usage));
    } else if (same_cluster) {
      hint(
          run,
          fmt::format(
              "An agent measured this job on '{}', which is not {}'s name for any of its nodes. An admin can set agent.node there.",
              usage.key.node, run.record.scheduler->title));
    } else if (!node.empty()) {
      hint(
          run,
          fmt::format(
              "The agent on {} says that its cluster is '{}', and {} says '{}'. An admin can correct agent.cluster there.",
              node, usage.key.cluster, run.record.scheduler->title, run.record.cluster));
    }
  }
  share_usages_over_resizes(part);
  for (MeasuredRun& run : part) std::ranges::sort(run.usages, {}, &NodeUsage::started_at);
  for (MeasuredRun& run : part)
    if (run.record.scheduler->owner_edits_record) take_agents_slot(run);
}

}  // namespace crossjack
