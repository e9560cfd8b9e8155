#include "programs/server/live_finder.h"

#include <algorithm>

#include "analysis/report/join.h"
#include "base/os/host.h"
#include "base/text.h"
#include "model/job_id.h"
#include "schedulers/scheduler.h"

namespace crossjack {
namespace {

// A screen asks every few seconds, and slurmdbd must not be asked as often.
constexpr Seconds record_lasts = 20;
constexpr Seconds absence_lasts = 3;
constexpr std::size_t most_ids_in_a_question = 200;

bool is_own(const Viewer& viewer, const LiveNode& node) {
  return viewer.role.admin || (node.uid && node.uid == viewer.who.uid);
}

bool is_running(const PeerUsage& heard, Timestamp now) {
  return !heard.usage.ended_at && heard.silent_at > now;
}

LiveJob without_record(std::vector<LiveNode> nodes, Timestamp now) {
  const auto uid = nodes.front().uid;
  LiveJob job = live_job_of(nullptr, std::move(nodes), {}, now);
  if (uid) job.user = user_name_or_number(*uid);
  return job;
}

}  // namespace

LiveFinder::LiveFinder(sql::RunTable& runs, sql::PeerTable& peers, UsageIngest& ingest, AgentRegistry& agents,
                       SchedulerPoller& poller, const std::optional<RedisAddress>& redis, const SiteKey& key)
    : runs_(runs), peers_(peers), ingest_(ingest), agents_(agents), poller_(poller) {
  if (!redis) return;
  board_.emplace(*redis, key);
  checker_.emplace(*redis, key);
}

void LiveFinder::check_redis() {
  try {
    if (checker_) checker_->check(false);
    redis_works_ = true;
  } catch (const Error&) {
    redis_works_ = false;
    throw;
  }
}

// A node may come twice, and its newer sample counts.
std::vector<LiveNode> LiveFinder::nodes_anywhere(const std::string& raw_id, bool with_processes,
                                                 Timestamp now) {
  std::vector<LiveNode> nodes = ingest_.live_nodes(raw_id, with_processes);
  if (!peers_.exists()) return nodes;
  const auto add = [&](const PeerUsage& heard) {
    if (is_running(heard, now)) nodes.push_back(live_node_of(heard.usage, heard.interval, with_processes));
  };
  if (raw_id.empty()) {
    peers_.each_usage({now, HUGE_VAL}, add);
  } else {
    std::ranges::for_each(peers_.usages_named({&raw_id, 1}), add);
  }
  return nodes;
}

void LiveFinder::add_from_other_servers(LiveNodesByRawId& nodes, const std::vector<Run>& records,
                                        Timestamp now) {
  if (!peers_.exists()) return;
  std::vector<std::string> raw_ids;
  std::ranges::transform(records, std::back_inserter(raw_ids), &Run::raw_id);
  for (const PeerUsage& heard : peers_.usages_named(raw_ids)) {
    if (!is_running(heard, now)) continue;
    LiveNode node = live_node_of(heard.usage, heard.interval, false);
    nodes[node.raw_id].push_back(std::move(node));
  }
}

// Agents that report to no server are heard of only there.
void LiveFinder::add_from_redis(LiveNodesByRawId& nodes, const std::vector<Run>& records,
                                std::vector<std::string>& notes) {
  if (!board_) return;
  std::map<std::string, std::vector<std::string>> by_cluster;
  for (const Run& run : records) by_cluster[run.cluster].push_back(run.raw_id);
  const std::scoped_lock lock(board_mutex_);
  try {
    for (const auto& [cluster, raw_ids] : by_cluster)
      if (redis_works_)
        for (LiveNode& node : board_->read(cluster, raw_ids)) nodes[node.raw_id].push_back(std::move(node));
  } catch (const Error&) {
    redis_works_ = false;
  }
  if (!redis_works_ && !peers_.exists())
    notes.emplace_back("The server cannot read Redis, so it shows only the nodes that report to it.");
}

// Slurm sometimes leaves an ended job's cgroup behind. This is for a node whose job is not known to run.
bool LiveFinder::is_left_behind(const LiveNode& node, Timestamp now) {
  const auto left_it = [&](const Run& run) {
    return is_on(run.cluster, node.cluster) && run.ended_at >= node.start_time;
  };
  return (node.process_count == 0.0 && node.start_time < now - minute) ||
         std::ranges::any_of(runs_.runs_named(node.raw_id), left_it);
}

std::vector<LiveJob> LiveFinder::join(const std::vector<Run>& records, LiveNodesByRawId& nodes,
                                      Timestamp now) {
  return join_live(records, nodes, now, [&](const Run& run, const std::string& node) {
    return agents_.heard_from(run.cluster, node, now);
  });
}

std::vector<Run> LiveFinder::running_parts(const Viewer& viewer, const std::string& cluster,
                                           const std::string& id, Timestamp now,
                                           std::optional<JobState>& state) {
  auto records = runs_.runs_named(group_of(id));
  std::erase_if(records,
                [&](const Run& run) { return !viewer.may_see(run) || !is_on(cluster, run.cluster); });
  std::vector<Run> running;
  for (JobPart& part : select_job(std::move(records), id, now).value_or(Job{}).parts) {
    Run& run = part.back().record;
    state = run.state;
    if (run.started_at && !run.ended_at) running.push_back(std::move(run));
  }
  return running;
}

LiveView LiveFinder::job(const Viewer& viewer, const std::string& cluster, const std::string& id,
                         LiveDetail detail, Timestamp now) {
  std::optional<JobState> state;
  auto records = running_parts(viewer, cluster, id, now, state);
  const auto is_doubtful = [&](const Run& run) {
    return run.recorded_at < now - record_lasts || nodes_anywhere(run.raw_id, false, now).empty();
  };
  if (records.empty() || is_doubtful(records.front())) {
    poller_.refresh_job(group_of(id), absence_lasts, cluster);
    records = running_parts(viewer, cluster, id, now, state);
  }
  LiveNodesByRawId nodes;
  std::vector<std::string> notes;
  for (const Run& run : records) nodes[run.raw_id] = nodes_anywhere(run.raw_id, records.size() == 1, now);
  add_from_redis(nodes, records, notes);
  auto jobs = join(records, nodes, now);
  if (!state) {
    auto unrecorded = nodes_anywhere(id, true, now);
    std::erase_if(unrecorded, [&](const LiveNode& node) {
      return !is_own(viewer, node) || !is_on(cluster, node.cluster);
    });
    if (!unrecorded.empty()) jobs.push_back(without_record(std::move(unrecorded), now));
  }
  if (jobs.empty())
    throw Refusal(
        404, !state
                 ? fmt::format("there is no running job {} that you may see; `crossjack top` lists yours", id)
                 : fmt::format("job {0} is not running but {1}; `crossjack job {0}` reports on it", id,
                               name_of(*state)));
  LiveView view = live_view_of(std::move(jobs), true, detail, now);
  view.notes.insert(view.notes.end(), notes.begin(), notes.end());
  return view;
}

LiveView LiveFinder::list(const Viewer& viewer, const std::string& cluster, const std::string& user,
                          LiveDetail detail, Timestamp now) {
  LiveNodesByRawId nodes;
  // Only a list of everyone's jobs is worth reading all that other servers have heard.
  const bool is_of_all = viewer.role.admin && user.empty();
  for (LiveNode& node : is_of_all ? nodes_anywhere("", false, now) : ingest_.live_nodes("", false))
    if (is_on(cluster, node.cluster)) nodes[node.raw_id].push_back(std::move(node));
  // Polls see running jobs only now and then, so new ones are asked for.
  if (viewer.who.uid && !viewer.role.admin) poller_.refresh_user(*viewer.who.uid, now, record_lasts);
  auto records = runs_.running_runs();
  std::set<std::string_view> recorded;
  for (const Run& run : records) recorded.insert(run.raw_id);
  std::vector<std::string> unknown;
  for (const auto& [raw_id, own] : nodes)
    if (!recorded.contains(raw_id) && unknown.size() < most_ids_in_a_question && is_job_id(raw_id) &&
        !is_sluid(raw_id))
      unknown.push_back(raw_id);
  if (!unknown.empty() && !poller_.refresh_jobs(unknown, absence_lasts)) records = runs_.running_runs();

  std::erase_if(records, [&](const Run& run) {
    const bool hidden =
        !viewer.may_see(run) || !is_on(cluster, run.cluster) || (!user.empty() && run.user != user);
    if (hidden)
      std::erase_if(nodes[run.raw_id],
                    [&](const LiveNode& node) { return is_on(run.cluster, node.cluster); });
    return hidden;
  });
  std::vector<std::string> notes;
  if (!is_of_all) add_from_other_servers(nodes, records, now);
  add_from_redis(nodes, records, notes);
  auto jobs = join(records, nodes, now);
  for (auto& [raw_id, rest] : nodes) {
    std::erase_if(rest, [&](const LiveNode& node) { return !is_own(viewer, node); });
    if (rest.empty() || is_left_behind(rest.front(), now)) continue;
    if (LiveJob job = without_record(std::move(rest), now); user.empty() || job.user == user)
      jobs.push_back(std::move(job));
  }
  LiveView view = live_view_of(std::move(jobs), false, detail, now);
  view.notes.insert(view.notes.end(), notes.begin(), notes.end());
  return view;
}

std::vector<LiveJob> LiveFinder::all(Timestamp now) {
  LiveNodesByRawId nodes;
  for (LiveNode& node : nodes_anywhere("", false, now))
    nodes[node.cluster + " " + node.raw_id].push_back(std::move(node));
  std::vector<LiveJob> jobs;
  jobs.reserve(nodes.size());
  const auto running = runs_.running_raw_ids();
  for (auto& [name, own] : nodes) {
    const auto is_spare = [&](const LiveNode& node) { return is_left_behind(node, now); };
    if (!running.contains(own.front().raw_id) && std::ranges::all_of(own, is_spare)) continue;
    LiveJob job = live_job_of(nullptr, std::move(own), {}, now);
    job.nodes = std::vector<LiveNode>();
    if (job.silent_nodes < job.node_count) jobs.push_back(std::move(job));
  }
  return jobs;
}

}  // namespace crossjack
