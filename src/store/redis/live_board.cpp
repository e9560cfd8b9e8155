#include "store/redis/live_board.h"

#include "base/error.h"
#include "base/os/log.h"
#include "base/text.h"
#include "model/json/live_json.h"

namespace crossjack {
namespace {

constexpr std::string_view entry_start = R"({"schema":1,"signature":")";

std::string job_key(const std::string& cluster, const std::string& raw_id) {
  return fmt::format("crossjack:{}:job:{}", cluster, raw_id);
}

std::string index_key(const std::string& cluster, std::optional<std::uint32_t> uid) {
  return uid ? fmt::format("crossjack:{}:uid:{}", cluster, *uid) : fmt::format("crossjack:{}:jobs", cluster);
}

std::string whole(double number) { return fmt::format("{:.0f}", std::ceil(number)); }

}  // namespace

// The signature is of all that follows its own member.
std::string LiveBoard::entry_of(const LiveNode& node) const {
  const std::string rest = views::live_node_json(node).substr(1);
  return fmt::format("{}{}\",{}", entry_start, key_ ? key_->sign(SiteKey::Purpose::live, rest) : "", rest);
}

LiveNode LiveBoard::node_in(std::string_view entry) const {
  auto rest = after_prefix(entry, entry_start).value_or("");
  const auto signature = take_until(rest, '"');
  if (key_ && !key_->verify(SiteKey::Purpose::live, after_prefix(rest, ",").value_or(""), signature))
    throw Error("it is not signed with the site key");
  return views::live_node_from_json(entry);
}

void LiveBoard::write(const std::vector<LiveNode>& nodes, Timestamp now,
                      const std::function<void(std::vector<Redis::Command>)>& run) {
  std::vector<Redis::Command> commands;
  std::map<std::string, Redis::Command> indexes;
  std::set<std::pair<std::string, std::string>> current;
  Seconds life = 0;
  for (const LiveNode& node : nodes) {
    // Long enough to be seen as stale first.
    life = 4 * node.interval_seconds.value_or(0) + 5;
    const std::string key = job_key(node.cluster, node.raw_id);
    commands.insert(commands.end(), {{"HSET", key, node.name, entry_of(node)}, {"EXPIRE", key, whole(life)}});
    current.emplace(key, node.name);
    for (const std::string& index :
         std::set{index_key(node.cluster, node.uid), index_key(node.cluster, std::nullopt)}) {
      Redis::Command& add = indexes.try_emplace(index, Redis::Command{"ZADD", index}).first->second;
      add.insert(add.end(), {whole(now + life), node.raw_id});
    }
  }
  for (const auto& [index, add] : indexes)
    commands.insert(
        commands.end(),
        {add, {"ZREMRANGEBYSCORE", index, "0", whole(now - hour)}, {"EXPIRE", index, whole(life)}});
  for (const auto& entry : written_)
    if (!current.contains(entry)) commands.push_back({"HDEL", entry.first, entry.second});
  if (commands.empty()) commands.push_back({"PING"});
  run(std::move(commands));
  written_ = std::move(current);
}

std::vector<std::string> LiveBoard::jobs_of(const std::string& cluster, std::optional<std::uint32_t> uid,
                                            Timestamp now) {
  return redis_.run({{"ZRANGEBYSCORE", index_key(cluster, uid), whole(now - minute), "+inf"}}).front();
}

std::vector<LiveNode> LiveBoard::read(const std::string& cluster, const std::vector<std::string>& raw_ids) {
  std::vector<Redis::Command> commands;
  commands.reserve(raw_ids.size());
  for (const std::string& raw_id : raw_ids) commands.push_back({"HVALS", job_key(cluster, raw_id)});
  const auto replies = redis_.run(commands);
  std::vector<LiveNode> nodes;
  for (std::size_t i = 0; i < replies.size(); ++i) {
    for (const std::string& entry : replies[i]) {
      try {
        LiveNode node = node_in(entry);
        if (node.raw_id != raw_ids[i] || node.cluster != cluster) throw Error("it is another job's");
        nodes.push_back(std::move(node));
      } catch (const Error& error) {
        log_sparingly("leaving out an entry of job {} in {}: {}", raw_ids[i], redis_.address().text(),
                      error.what());
      }
    }
  }
  return nodes;
}

void LiveBoard::check(bool as_writer) {
  const std::string job = job_key("-", "0");
  const std::string index = index_key("-", std::nullopt);
  if (!as_writer) {
    redis_.run({{"HVALS", job}, {"ZRANGEBYSCORE", index, "0", "0"}});
    return;
  }
  redis_.run({{"HSET", job, "-", "{}"},
              {"HDEL", job, "-"},
              {"ZADD", index, "0", "0"},
              {"ZREMRANGEBYSCORE", index, "0", "0"},
              {"EXPIRE", index, "1"},
              {"PING"}});
}

}  // namespace crossjack
