#include "programs/cli/live_client.h"

#include <unistd.h>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/host.h"
#include "base/text.h"
#include "model/job_id.h"
#include "model/json/live_json.h"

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

LiveClient::LiveClient(const Settings& settings, const Scheduler* hint)
    : server_(settings),
      scheduler_(choose_scheduler(settings.text("client.scheduler"), hint)),
      source_(scheduler_.records()),
      local_cluster_(scheduler_.local_cluster()) {
  // Redis knows no roles, so it is only for those whom the site lets read its password.
  const bool is_kept_out =
      ::access(settings.text("client.redis_password_file").c_str(), R_OK) != 0 && errno == EACCES;
  if (const auto address = is_kept_out ? std::nullopt : RedisAddress::from(settings, "client"))
    board_.emplace(*address, std::nullopt);
  if (!server_.is_set() && !board_ && !scheduler_.dialect().has_live_record)
    throw Error(
        "the live view needs agents, and a server (CROSSJACK_SERVER) or a Redis (client.redis) that they report to and whose password you may read. Without those, `crossjack job` has what {} knows",
        scheduler_.dialect().terms.accounting);
}

LiveView LiveClient::view(const Question& question) {
  const std::string& cluster = question.cluster.empty() ? local_cluster_ : question.cluster;
  if (!server_.is_set()) return without_server(question, cluster);
  try {
    return views::live_view_from_json(server_.ask(target_for(question, cluster)));
  } catch (const ServerUnusable& error) {
    if (!board_ && !scheduler_.dialect().has_live_record) throw;
    LiveView view = without_server(question, cluster);
    view.notes.push_back(fmt::format("This is from {}: {}.",
                                     board_ ? "Redis" : scheduler_.dialect().terms.queue, error.what()));
    return view;
  }
}

LiveView LiveClient::without_server(const Question& question, const std::string& cluster) {
  return scheduler_.dialect().has_live_record ? from_queue(question) : from_redis(question, cluster);
}

LiveNodesByRawId LiveClient::nodes_in_redis(const std::string& cluster,
                                            const std::vector<std::string>& raw_ids) {
  LiveNodesByRawId nodes;
  if (board_)
    for (LiveNode& node : board_->read(cluster, raw_ids)) nodes[node.raw_id].push_back(std::move(node));
  return nodes;
}

LiveView LiveClient::from_queue(const Question& question) {
  constexpr Seconds queue_lasts = 10;  // A schedd does all its work on one thread.

  if (asked_at_ == 0 || uptime() > asked_at_ + queue_lasts) {
    JobQuery query{.clusters = {question.cluster}, .timeout = 20};
    if (!question.id.empty()) query.ids = {question.id};
    if (!question.user.empty()) query.users = {question.user};
    if (question.id.empty() && question.user.empty() && whose(question))
      query.users = {std::to_string(::getuid())};
    auto running = source_->running(query);
    records_.clear();
    for (Run& run : running) records_[run.raw_id] = std::move(run);
    asked_at_ = uptime();
  }
  if (records_.empty() && !question.id.empty())
    throw Error("job {0} is not running; `crossjack job {0}` reports on it", question.id);
  std::vector<std::string> raw_ids;
  std::vector<Run> running;
  for (const auto& [raw_id, run] : records_) {
    raw_ids.push_back(raw_id);
    running.push_back(run);
  }
  LiveNodesByRawId nodes =
      running.empty() ? LiveNodesByRawId() : nodes_in_redis(running.front().cluster, raw_ids);
  const Timestamp now = wall_time();
  return live_view_of(join_live(running, nodes, now), !question.id.empty(), question.detail, now);
}

// Names and limits are a help, so the view goes on without them if the scheduler fails.
void LiveClient::learn_records(const std::string& cluster, const std::vector<std::string>& ids) {
  constexpr std::size_t most_ids = 2000;
  if (ids.empty() || (asked_at_ > 0 && uptime() < asked_at_ + (ids == asked_ids_ ? 20 : 5))) return;
  asked_ids_ = ids;
  asked_at_ = uptime();
  try {
    const std::vector<std::string> some(
        ids.begin(), ids.begin() + static_cast<std::ptrdiff_t>(std::min(ids.size(), most_ids)));
    for (Run& run : source_->runs({.clusters = {cluster}, .ids = some, .without_steps = true, .timeout = 5}))
      if (Run& known = records_[run.raw_id]; run_order(run) >= run_order(known)) known = std::move(run);
    records_problem_.clear();
  } catch (const Error& error) {
    records_problem_ = error.what();
  }
}

LiveView LiveClient::from_redis(const Question& question, const std::string& cluster) {
  if (cluster.empty()) throw UsageError("this machine has no slurm.conf, so name the cluster with -M");
  const std::string& id = question.id;
  scheduler_.explain_id(id);
  std::vector<std::string> raw_ids =
      id.empty() ? board_.value().jobs_of(cluster, whose(question), wall_time()) : std::vector{group_of(id)};
  std::erase_if(raw_ids, [](const std::string& raw_id) { return !all_digits(raw_id); });
  learn_records(cluster, raw_ids);
  if (!id.empty()) {
    raw_ids.clear();
    for (const auto& [raw_id, run] : records_)
      if (run.id == id || run.group_id() == id || raw_id == id) raw_ids.push_back(raw_id);
    if (raw_ids.empty()) raw_ids = {id};
  }
  LiveNodesByRawId nodes = nodes_in_redis(cluster, raw_ids);
  const Timestamp now = wall_time();
  std::vector<LiveJob> jobs;
  for (const std::string& raw_id : raw_ids) {
    const auto known = records_.find(raw_id);
    const bool has_record = known != records_.end() && known->second.started_at;
    if (has_record && !known->second.ended_at && (!nodes[raw_id].empty() || !id.empty())) {
      jobs.push_back(std::move(join_live({&known->second, 1}, nodes, now).front()));
    } else if (!has_record && !nodes[raw_id].empty()) {
      const std::string owner = owner_of(nodes[raw_id].front());
      jobs.emplace_back(live_job_of(nullptr, std::move(nodes[raw_id]), {}, now)).user = owner;
    }
  }
  if (!id.empty() && jobs.empty() && !records_problem_.empty())
    throw Error("Redis has no job with the raw id {}, and {} cannot say more: {}", id,
                scheduler_.dialect().terms.accounting, records_problem_);
  if (!id.empty() && jobs.empty())
    throw Error("job {0} is not running on {1}; `crossjack job {0}` reports on it", id, cluster);
  LiveView view = live_view_of(std::move(jobs), !id.empty(), question.detail, now);
  if (view.jobs.empty()) view.notes.emplace_back("Redis knows only the jobs that agents report to it.");
  if (!view.jobs.empty() && !records_problem_.empty())
    view.notes.push_back(fmt::format("Names and time limits may be missing: {}.", records_problem_));
  return view;
}

}  // namespace crossjack
