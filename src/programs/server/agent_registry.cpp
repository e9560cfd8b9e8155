#include "programs/server/agent_registry.h"

#include <algorithm>

#include "base/hostlist.h"
#include "base/os/host.h"

namespace crossjack {
namespace {

constexpr std::size_t remembered_delays = 4;
// Less than this may be the network's doing, and is within the scheduler's own rounding.
constexpr Seconds smallest_offset = 1;

}  // namespace

AgentRegistry::AgentRegistry(sql::WatchTable& watches, sql::PeerTable& peers)
    : watches_(watches), peers_(peers), relay_(peers), challenge_(random_hex(16)) {}

std::optional<Seconds> AgentRegistry::admit(const wire::Message& message, Timestamp now) {
  if (message.challenge != challenge_) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  Sender& sender = senders_[message.sender];
  if (message.sequence <= sender.sequence) return std::nullopt;
  sender.sequence = message.sequence;
  // Waiting only adds to a delay, so the shortest is nearest to the clocks' difference.
  sender.delays.push_back(now - message.sent_at);
  if (sender.delays.size() > remembered_delays) sender.delays.pop_front();
  const Seconds shortest = std::ranges::min(sender.delays);
  return std::abs(shortest) < smallest_offset ? 0 : shortest;
}

void AgentRegistry::record(const wire::Message& message, Seconds clock_offset, Timestamp now) {
  relay_.note(message, clock_offset, now);
  note_status(message.status, clock_offset, now, true);
}

void AgentRegistry::note_status(const wire::NodeStatus& status, Seconds clock_offset, Timestamp heard_at,
                                bool is_direct) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& name : status.nodes) {
    Node& node = nodes_[{std::string(short_host_name(name)), status.cluster}];
    if (!is_direct && heard_at < node.state.heard_time) continue;
    node.state = {status.cluster, name,         status.version, heard_at,
                  true,           clock_offset, status.reading, status.warnings};
    node.silent_at = heard_at + silence_after(status.interval);
    for (const Span& span : status.watched)
      node.spans[span.from] = {span.from + clock_offset, span.to + clock_offset};
    if (is_direct) node.stored = false;
  }
}

Watch AgentRegistry::watch_of(const std::optional<std::string>& cluster, const std::string& node, Span during,
                              Timestamp now) {
  const std::string name(short_host_name(node));
  Watch watch;
  {
    const std::scoped_lock lock(mutex_);
    // An agent that does not know its cluster's name belongs to whichever has a node like its own.
    for (auto known = nodes_.lower_bound({name, ""}); known != nodes_.end() && known->first.first == name;
         ++known) {
      if (cluster && known->first.second != *cluster && !known->first.second.empty()) continue;
      watch.live = watch.live || known->second.silent_at > now;
      for (const auto& [began, span] : known->second.spans) watch.spans.add(span);
    }
  }
  for (const WatchRecord& record : watches_.of_node(name, during))
    if (!cluster || record.cluster == cluster || record.cluster.empty()) watch.spans.add(record.span);
  return watch;
}

Heard AgentRegistry::heard_from(const std::string& cluster, const std::string& node, Timestamp now) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& named : {cluster, std::string()})
    if (const auto known = nodes_.find({std::string(short_host_name(node)), named}); known != nodes_.end())
      return {known->second.state.heard_time, known->second.silent_at > now};
  return {};
}

std::vector<views::AgentState> AgentRegistry::agents(Timestamp now) {
  const std::scoped_lock lock(mutex_);
  std::vector<views::AgentState> states;
  states.reserve(nodes_.size());
  for (const auto& [name, node] : nodes_) states.emplace_back(node.state).live = node.silent_at > now;
  return states;
}

void AgentRegistry::store_watches() {
  constexpr std::size_t records_at_once = 1000;
  std::vector<WatchRecord> records;
  std::unique_lock lock(mutex_);
  for (auto& [name, node] : nodes_)
    if (!std::exchange(node.stored, true))
      for (const auto& [began, span] : node.spans) records.push_back({name.second, name.first, began, span});
  lock.unlock();
  try {
    // Usages go first. Another server takes a node for idle if it was watched and has no usage of a job.
    relay_.pass_on();
    for (std::size_t next = 0; next < records.size(); next += records_at_once)
      watches_.put(std::span(records).subspan(next, std::min(records_at_once, records.size() - next)));
  } catch (const Error&) {
    lock.lock();
    for (const WatchRecord& record : records) nodes_[{record.node, record.cluster}].stored = false;
    throw;
  }
  lock.lock();
  for (auto& [name, node] : nodes_)
    if (node.stored && !node.spans.empty()) node.spans.erase(node.spans.begin(), std::prev(node.spans.end()));
}

void AgentRegistry::share(Timestamp now) {
  // What is passed on comes late, and servers' clocks differ a little.
  constexpr Seconds lateness = 10;
  relay_.pass_on();
  for (const PeerStatus& heard : peers_.statuses_since(std::min(shared_at_, now) - lateness))
    if (heard_from(heard.cluster, heard.node, now).time != heard.heard_at)
      note_status(wire::decode_message(heard.status).status, heard.clock_offset, heard.heard_at, false);
  shared_at_ = now;
}

}  // namespace crossjack
