#include "programs/server/relay.h"

#include <algorithm>
#include <set>

#include "base/os/host.h"
#include "model/wire/usage_codec.h"
#include "programs/server/agent_registry.h"

namespace crossjack {
namespace {

// Extends the earlier usage's timelines to the later sample, with the mean of the time between them.
NodeUsage with_timelines_of(NodeUsage earlier, NodeUsage later) {
  later.timelines = std::move(earlier.timelines);
  extend(later.timelines, earlier, later);
  return later;
}

}  // namespace

void Relay::note(const wire::Message& message, Seconds clock_offset, Timestamp now) {
  if (!peers_.exists()) return;
  Noted noted{message, clock_offset, now};
  const std::scoped_lock lock(mutex_);
  noted_.push_back(std::move(noted));
}

void Relay::write(std::span<const Noted> batch) {
  constexpr std::size_t heaviest_write = 16 << 20;
  std::vector<PeerStatus> agents;
  std::vector<PeerUsage> usages;
  std::size_t weight = 0;
  for (const Noted& noted : batch) {
    const wire::NodeStatus& status = noted.message.status;
    const auto add = [&](const std::string& bytes, auto decode) {
      wire::UsageReader reader;
      NodeUsage usage = (reader.*decode)(bytes);
      usage.timelines = Timelines();
      if (usage.key.boot_id == status.boot_id) usage.clock_offset = noted.clock_offset;
      usages.push_back({std::move(usage), status.interval, noted.heard_at + silence_after(status.interval)});
      if (weight += reader.weight(); weight < heaviest_write) return;
      peers_.put({}, std::exchange(usages, {}));
      weight = 0;
    };
    for (const std::string& bytes : noted.message.summaries) add(bytes, &wire::UsageReader::summary);
    for (const std::string& bytes : noted.message.copies) add(bytes, &wire::UsageReader::copy);
    if (!status.nodes.empty())
      agents.push_back({status.cluster, std::string(short_host_name(status.nodes.front())), noted.heard_at,
                        noted.clock_offset, wire::encode_message({.status = status})});
  }
  peers_.put(agents, usages);
}

void Relay::pass_on() {
  constexpr std::size_t messages_at_once = 100;
  const std::scoped_lock one_at_a_time(passing_mutex_);
  std::unique_lock lock(mutex_);
  std::vector<Noted> all = std::exchange(noted_, {});
  lock.unlock();
  try {
    for (std::size_t next = 0; next < all.size(); next += messages_at_once)
      write(std::span(all).subspan(next, std::min(messages_at_once, all.size() - next)));
  } catch (const Error&) {
    // Each agent's latest message waits, which bounds the memory of a long outage.
    std::set<std::string> senders;
    std::vector<Noted> latest;
    for (auto noted = all.rbegin(); noted != all.rend(); ++noted)
      if (senders.insert(noted->message.sender).second) latest.push_back(std::move(*noted));
    lock.lock();
    noted_.insert(noted_.begin(), std::make_move_iterator(latest.rbegin()),
                  std::make_move_iterator(latest.rend()));
    throw;
  }
}

void add_peer_usages(std::vector<NodeUsage>& usages, sql::PeerTable& peers, const std::string& name) {
  if (!peers.exists()) return;
  std::map<UsageKey, std::size_t> places;
  for (std::size_t i = 0; i < usages.size(); ++i) places[usages[i].key] = i;
  for (PeerUsage& heard : peers.usages_named({&name, 1})) {
    const auto place = places.find(heard.usage.key);
    if (place == places.end()) {
      usages.push_back(with_timelines_of({}, std::move(heard.usage)));
    } else if (NodeUsage& known = usages[place->second]; heard.usage.supersedes(known)) {
      known = with_timelines_of(std::move(known), std::move(heard.usage));
    }
  }
}

void store_orphaned_usages(sql::PeerTable& peers, sql::UsageTable& usages, Timestamp now) {
  // A server that is alive has a finer timeline, and time to store it.
  const Timestamp silent_by = now - minute;
  std::vector<std::string> silent;  // They can be a whole site's, and are far smaller encoded.
  peers.each_usage({0, silent_by},
                   [&](PeerUsage&& heard) { silent.push_back(wire::encode_summary(heard.usage)); });
  for (const std::string& brief : silent) {
    NodeUsage usage = wire::decode_summary(brief);
    if (auto stored = usages.find(usage.key); !stored || usage.supersedes(*stored))
      usages.put(std::array{with_timelines_of(stored.value_or(NodeUsage{}), std::move(usage))});
  }
  peers.drop(now - day, silent_by);
}

}  // namespace crossjack
