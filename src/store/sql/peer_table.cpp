#include "store/sql/peer_table.h"

#include <fmt/core.h>

#include <map>

#include "model/wire/usage_codec.h"
#include "store/sql/usage_table.h"

namespace crossjack::sql {
namespace {

void each_heard_where(Connection& database, const std::string& condition, const std::vector<Value>& values,
                      const std::function<void(PeerUsage&&)>& visit) {
  database.query("SELECT summary, seconds, silent_at FROM heard_usages WHERE " + condition, values,
                 [&](const Row& row) {
                   visit({wire::decode_summary(row.bytes(0)), row.number(1), row.number(2)});
                 });
}

// Each row is written once, and all servers go in the same order, so that no two wait for each other.
void put_peer_samples(Connection& database, std::span<const PeerStatus> agents,
                      std::span<const PeerUsage> usages) {
  std::map<UsageKey, const PeerUsage*> last_usages;
  for (const PeerUsage& heard : usages)
    if (const PeerUsage*& last = last_usages[heard.usage.key];
        last == nullptr || heard.usage.supersedes(last->usage))
      last = &heard;
  BulkInsert usage_rows(
      database, "INSERT INTO heard_usages",
      "ON CONFLICT (job, cluster, node, boot_id, inode) DO UPDATE SET "
      "(raw_id, sampled_at, finality, summary, seconds, silent_at) = (excluded.raw_id, "
      "excluded.sampled_at, excluded.finality, excluded.summary, excluded.seconds, excluded.silent_at) "
      "WHERE (excluded.sampled_at, excluded.finality) >= (heard_usages.sampled_at, heard_usages.finality)");
  for (const auto& [key, heard] : last_usages) {
    const std::string brief = wire::encode_summary(heard->usage);
    auto values = index_values(heard->usage);
    values.insert(values.end(), {Blob{brief}, heard->interval, heard->silent_at});
    usage_rows.add(values);
  }
  usage_rows.finish();

  std::map<std::pair<std::string_view, std::string_view>, const PeerStatus*> last_agents;
  for (const PeerStatus& agent : agents) last_agents[{agent.node, agent.cluster}] = &agent;
  BulkInsert agent_rows(database, "INSERT INTO heard_agents",
                        "ON CONFLICT (node, cluster) DO UPDATE SET (heard_at, clock_offset, status) = "
                        "(excluded.heard_at, excluded.clock_offset, excluded.status)");
  for (const auto& [key, agent] : last_agents)
    agent_rows.add({agent->node, agent->cluster, agent->heard_at, agent->clock_offset, Blob{agent->status}});
  agent_rows.finish();
}

}  // namespace

void PeerTable::put(std::span<const PeerStatus> agents, std::span<const PeerUsage> usages) {
  const Loan to = database_.borrow();
  to->transaction(Transaction::unordered_write, [&] {
    checked_schema(*to);
    put_peer_samples(*to, agents, usages);
  });
}

std::vector<PeerStatus> PeerTable::statuses_since(Timestamp heard_at) {
  std::vector<PeerStatus> found;
  database_.borrow()->query(
      "SELECT cluster, node, heard_at, clock_offset, status FROM heard_agents WHERE heard_at >= ?",
      {heard_at}, [&](const Row& row) {
        found.push_back({std::string(row.bytes(0)), std::string(row.bytes(1)), row.number(2), row.number(3),
                         std::string(row.bytes(4))});
      });
  return found;
}

std::vector<PeerUsage> PeerTable::usages_named(std::span<const std::string> names) {
  constexpr std::size_t names_in_a_statement = 500;
  std::vector<PeerUsage> found;
  while (!names.empty()) {
    const auto some = names.first(std::min(names.size(), names_in_a_statement));
    names = names.subspan(some.size());
    std::vector<Value> values(some.begin(), some.end());
    values.insert(values.end(), some.begin(), some.end());
    each_heard_where(*database_.borrow(), fmt::format("job IN ({0}) OR raw_id IN ({0})", marks(some.size())),
                     values, [&](PeerUsage&& heard) { found.push_back(std::move(heard)); });
  }
  return found;
}

void PeerTable::each_usage(Span silent_at, const std::function<void(PeerUsage&&)>& visit) {
  each_heard_where(*database_.borrow(), "silent_at > ? AND silent_at <= ?", {silent_at.from, silent_at.to},
                   visit);
}

void PeerTable::drop(Timestamp agents_heard_by, Timestamp usages_silent_by) {
  const Loan to = database_.borrow();
  checked_schema(*to);
  to->query("DELETE FROM heard_usages WHERE silent_at <= ?", {usages_silent_by});
  to->query("DELETE FROM heard_agents WHERE heard_at <= ?", {agents_heard_by});
}

}  // namespace crossjack::sql
