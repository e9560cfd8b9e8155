#include "programs/cli/live_client.h"

#include <unistd.h>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/host.h"
#include "base/text.h"
#include "model/job_id.h"
#include "model/json/live_json.h"
#include "schedulers/scheduler.h"
#include "schedulers/slurm/node/conf.h"

namespace crossjack {
namespace {

std::string target_for(const LiveClient::Question& question, const std::string& cluster) {
  constexpr std::array groupings{"job", "user", "node"};  // In the order of By.
  const char* const by = groupings.at(static_cast<std::size_t>(question.detail.by));
  if (question.id.empty())
    return fmt::format("/api/v1/live?cluster={}&user={}&by={}", cluster, http::percent_encode(question.user),
                       by);
  return fmt::format("/api/v1/live/{}/{}?by={}&processes={}", cluster.empty() ? "-" : cluster, question.id,
                     by, question.detail.all_processes ? "all" : "busiest");
}

std::optional<std::uint32_t> whose(const LiveClient::Question& question) {
  if (question.user.empty())
    return question.all_users || ::getuid() == 0 ? std::nullopt : std::optional(::getuid());
  const auto uid = user_id(question.user);
  if (!uid) throw Error("there is no user '{}' here", question.user);
  return uid;
}

std::string owner_of(const LiveNode& node) { return node.uid ? user_name_or_number(*node.uid) : ""; }

}  // namespace

LiveClient::LiveClient(const Settings& settings, bool signs_of_condor)
    : server_(settings),
      on_condor_(choose_scheduler(settings.text("client.scheduler"), signs_of_condor) == Scheduler::condor),
      local_cluster_(on_condor_ ? "" : slurm::Conf::local().cluster()) {
  if (const auto address = RedisAddress::from(settings, "client")) board_.emplace(*address, std::nullopt);
  if (!server_.is_set() && !board_ && !on_condor_)
    throw Error(
        "the live view needs agents, and a server (CROSSJACK_SERVER) or a Redis (client.redis) that they report to. Without those, `crossjack job` has what sacct knows");
}

LiveView LiveClient::view(const Question& question) {
  const std::string& cluster = question.cluster.empty() ? local_cluster_ : question.cluster;
  if (!server_.is_set())
    return on_condor_ ? from_condor(question) : from_redis(board_.value(), question, cluster);
  try {
    return views::live_view_from_json(server_.ask(target_for(question, cluster)));
  } catch (const ServerUnusable& error) {
    if (!board_ && !on_condor_) throw;
    LiveView view = on_condor_ ? from_condor(question) : from_redis(board_.value(), question, cluster);
    view.notes.push_back(fmt::format("This is from {}: {}.", board_ ? "Redis" : "condor_q", error.what()));
    return view;
  }
}

LiveView LiveClient::from_condor(const Question& question) {
  constexpr Seconds queue_lasts = 10;  // A schedd does all its work on one thread.
  if (!schedd_) schedd_.emplace(question.cluster);
  if (asked_at_ == 0 || uptime() > asked_at_ + queue_lasts) {
    JobQuery query{.timeout = 20};
    if (!question.id.empty()) query.ids = {question.id};
    if (!question.user.empty()) query.users = {question.user};
    if (question.id.empty() && question.user.empty() && whose(question))
      query.users = {std::to_string(::getuid())};
    auto running = schedd_->running(query);
    records_.clear();
    for (Run& run : running) records_[run.raw_id] = std::move(run);
    asked_at_ = uptime();
  }
  if (records_.empty() && !question.id.empty())
    throw Error("job {0} is not running; `crossjack job {0}` reports on it", question.id);
  std::vector<std::string> raw_ids;
  for (const auto& [raw_id, run] : records_) raw_ids.push_back(raw_id);
  std::map<std::string, std::vector<LiveNode>> nodes;
  if (board_ && !records_.empty())
    for (LiveNode& node : board_->read(records_.begin()->second.cluster, raw_ids))
      nodes[node.raw_id].push_back(std::move(node));
  const Timestamp now = wall_time();
  std::vector<LiveJob> jobs;
  for (const auto& [raw_id, run] : records_)
    jobs.push_back(live_job_of(
        &run, std::move(nodes[raw_id]), [](const std::string& /*node*/) { return Heard{}; }, now));
  return live_view_of(std::move(jobs), !question.id.empty(), question.detail, now);
}

// Names and limits are a help, so the view goes on without them if sacct fails.
void LiveClient::learn_records(const std::string& cluster, const std::vector<std::string>& ids) {
  constexpr std::size_t most_ids = 2000;
  if (ids.empty() || (asked_at_ > 0 && uptime() < asked_at_ + (ids == asked_ids_ ? 20 : 5))) return;
  asked_ids_ = ids;
  asked_at_ = uptime();
  try {
    const std::vector<std::string> some(
        ids.begin(), ids.begin() + static_cast<std::ptrdiff_t>(std::min(ids.size(), most_ids)));
    for (Run& run : sacct_.runs({.clusters = {cluster}, .ids = some, .without_steps = true, .timeout = 5}))
      if (Run& known = records_[run.raw_id]; run.submitted_at >= known.submitted_at) known = std::move(run);
    sacct_problem_.clear();
  } catch (const Error& error) {
    sacct_problem_ = error.what();
  }
}

LiveView LiveClient::from_redis(LiveBoard& board, const Question& question, const std::string& cluster) {
  if (cluster.empty()) throw UsageError("this machine has no slurm.conf, so name the cluster with -M");
  const std::string& id = question.id;
  refuse_step(id);
  std::vector<std::string> raw_ids =
      id.empty() ? board.jobs_of(cluster, whose(question), wall_time()) : std::vector{group_of(id)};
  std::erase_if(raw_ids, [](const std::string& raw_id) { return !all_digits(raw_id); });
  learn_records(cluster, raw_ids);
  if (!id.empty()) {
    raw_ids.clear();
    for (const auto& [raw_id, run] : records_)
      if (run.id == id || run.group_id() == id || raw_id == id) raw_ids.push_back(raw_id);
    if (raw_ids.empty()) raw_ids = {id};
  }
  std::map<std::string, std::vector<LiveNode>> nodes;
  for (LiveNode& node : board.read(cluster, raw_ids)) nodes[node.raw_id].push_back(std::move(node));
  const Timestamp now = wall_time();
  std::vector<LiveJob> jobs;
  for (const std::string& raw_id : raw_ids) {
    const auto known = records_.find(raw_id);
    const Run* record = known != records_.end() && known->second.started_at ? &known->second : nullptr;
    auto& own = nodes[raw_id];
    if (record != nullptr ? record->ended_at.has_value() || (own.empty() && id.empty()) : own.empty())
      continue;
    const std::string owner = own.empty() ? "" : owner_of(own.front());
    LiveJob& job = jobs.emplace_back(live_job_of(
        record, std::move(own), [](const std::string& /*node*/) { return Heard{}; }, now));
    if (job.user.empty()) job.user = owner;
  }
  if (!id.empty() && jobs.empty() && !sacct_problem_.empty())
    throw Error("Redis has no job with the raw id {}, and sacct cannot say more: {}", id, sacct_problem_);
  if (!id.empty() && jobs.empty())
    throw Error("job {0} is not running on {1}; `crossjack job {0}` reports on it", id, cluster);
  LiveView view = live_view_of(std::move(jobs), !id.empty(), question.detail, now);
  if (view.jobs.empty()) view.notes.emplace_back("Redis knows only the jobs that agents report to it.");
  if (!view.jobs.empty() && !sacct_problem_.empty())
    view.notes.push_back(fmt::format("Names and time limits may be missing: {}.", sacct_problem_));
  return view;
}

}  // namespace crossjack
