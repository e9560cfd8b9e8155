#include "programs/server/usage_ingest.h"

#include <algorithm>

#include "base/error.h"
#include "model/wire/usage_codec.h"

namespace crossjack {

UsageIngest::Live* UsageIngest::find(const UsageKey& key) {
  const auto job = live_.find(key.job);
  if (job == live_.end()) return nullptr;
  const auto live = job->second.find(key);
  return live == job->second.end() ? nullptr : &live->second;
}

UsageIngest::Live& UsageIngest::keep_live(const NodeUsage& usage, std::string brief, const Arrival& arrival) {
  Live& live = live_[usage.key.job][usage.key];
  live.brief = std::make_shared<const std::string>(std::move(brief));
  live.arrival = arrival;
  live.raw_id = usage.raw_id;
  live.clock_offset = usage.clock_offset;
  if (!usage.raw_id.empty() && usage.raw_id != usage.key.job) sluid_of_[usage.raw_id] = usage.key.job;
  return live;
}

void UsageIngest::keep_live_from_stored(const NodeUsage& usage, const Arrival& arrival) {
  Live& live = keep_live(usage, wire::encode_summary(usage), arrival);
  // A tail finer than the timeline that it will join would only take memory.
  live.tail.clear();
  live.tail.reserve(usage.timelines.size());
  for (const Series& series : usage.timelines)
    live.tail.push_back({series.metric, Timeline(series.timeline.level()), series.gpu});
}

void UsageIngest::forget(const UsageKey& key) {
  const Live* live = find(key);
  if (live == nullptr) return;
  const auto job = live_.find(key.job);
  if (job->second.size() > 1) {
    job->second.erase(key);
    return;
  }
  if (const auto alias = sluid_of_.find(live->raw_id); alias != sluid_of_.end() && alias->second == key.job)
    sluid_of_.erase(alias);
  live_.erase(job);
}

void UsageIngest::receive(const wire::Message& message, Seconds clock_offset, Timestamp now) {
  constexpr std::size_t heaviest_batch = 4 << 20;
  const Arrival arrival{message.status.interval, now + silence_after(message.status.interval)};
  wire::UsageReader reader;
  const auto decoded = [&](const std::string& bytes, auto decode) {
    try {
      NodeUsage usage = (reader.*decode)(bytes);
      // The offset is known only for the clock that the agent has now.
      if (usage.key.boot_id == message.status.boot_id) usage.clock_offset = clock_offset;
      return usage;
    } catch (const Error& error) {
      throw UsageError("{}", error.what());
    }
  };
  // Decoded, a message can be a hundred times its size, so that is done a little at a time.
  for (auto next = message.copies.begin(); next != message.copies.end();) {
    std::vector<NodeUsage> batch;
    for (const std::size_t before = reader.weight();
         next != message.copies.end() && reader.weight() - before < heaviest_batch; ++next) {
      NodeUsage& snapshot = batch.emplace_back(decoded(*next, &wire::UsageReader::copy));
      if (snapshot.key.boot_id == message.status.boot_id) continue;
      if (const auto known = usages_.find(snapshot.key)) snapshot.clock_offset = known->clock_offset;
    }
    take_full_snapshots(batch, arrival);
  }
  for (const std::string& bytes : message.summaries)
    take_brief_snapshot(bytes, decoded(bytes, &wire::UsageReader::summary), arrival);
}

void UsageIngest::take_full_snapshots(const std::vector<NodeUsage>& snapshots, const Arrival& arrival) {
  usages_.put(snapshots);
  const std::scoped_lock lock(mutex_);
  for (const NodeUsage& snapshot : snapshots) {
    const Live* live = find(snapshot.key);
    if (live != nullptr && wire::decode_without_steps(*live->brief).supersedes(snapshot)) continue;
    if (snapshot.ended_at) {
      forget(snapshot.key);
    } else {
      keep_live_from_stored(snapshot, arrival);
    }
  }
}

void UsageIngest::take_brief_snapshot(const std::string& bytes, const NodeUsage& usage,
                                      const Arrival& arrival) {
  std::unique_lock lock(mutex_);
  if (find(usage.key) == nullptr) {
    lock.unlock();  // Other jobs' snapshots need not wait for the store.
    const auto stored = usages_.find(usage.key);
    if (stored && !usage.supersedes(*stored)) return;
    lock.lock();
    if (stored && find(usage.key) == nullptr) keep_live_from_stored(*stored, arrival);
  }
  const Live* known = find(usage.key);
  const NodeUsage before = known != nullptr ? wire::decode_without_steps(*known->brief) : NodeUsage{};
  if (known != nullptr && !usage.supersedes(before)) return;
  extend(keep_live(usage, bytes, arrival).tail, before, usage);
}

NodeUsage UsageIngest::merged_with_stored(const Live& live, std::optional<NodeUsage> stored) {
  NodeUsage usage = wire::decode_summary(*live.brief);
  if (stored && !usage.supersedes(*stored)) return std::move(*stored);
  usage.clock_offset = live.clock_offset;
  if (stored) usage.timelines = std::move(stored->timelines);
  for (const Series& series : live.tail)
    timeline_of(usage.timelines, series.metric, series.gpu).merge(series.timeline);
  return usage;
}

std::vector<NodeUsage> UsageIngest::usages_named(const std::string& name) {
  // Live first: a job that ends in between is then found in the store.
  LiveByKey live;
  {
    const std::scoped_lock lock(mutex_);
    const auto alias = sluid_of_.find(name);
    for (const std::string& job : {name, alias == sluid_of_.end() ? name : alias->second})
      if (const auto found = live_.find(job); found != live_.end())
        live.insert(found->second.begin(), found->second.end());
  }
  std::vector<NodeUsage> usages = usages_.named(name);
  for (NodeUsage& stored : usages)
    if (const auto newer = live.extract(stored.key))
      stored = merged_with_stored(newer.mapped(), std::move(stored));
  for (const auto& [key, only_live] : live) usages.push_back(merged_with_stored(only_live, std::nullopt));
  return usages;
}

std::vector<LiveNode> UsageIngest::live_nodes(const std::string& raw_id, bool with_processes) {
  std::vector<Live> found;
  {
    const std::scoped_lock lock(mutex_);
    const auto alias = sluid_of_.find(raw_id);
    const auto [first, end] = raw_id.empty()
                                  ? std::pair(live_.begin(), live_.end())
                                  : live_.equal_range(alias == sluid_of_.end() ? raw_id : alias->second);
    for (auto job = first; job != end; ++job)
      for (const auto& [key, live] : job->second)
        found.push_back({.brief = live.brief, .clock_offset = live.clock_offset, .arrival = live.arrival});
  }
  std::vector<LiveNode> nodes;
  nodes.reserve(found.size());
  for (const Live& live : found) {
    NodeUsage usage = (with_processes ? wire::decode_summary : wire::decode_without_steps)(*live.brief);
    usage.clock_offset = live.clock_offset;
    nodes.push_back(live_node_of(usage, live.arrival.interval, with_processes));
  }
  return nodes;
}

void UsageIngest::store_silent(Timestamp now) {
  constexpr std::size_t batch_size = 200;
  std::vector<UsageKey> silent;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [job, by_key] : live_)
      for (const auto& [key, live] : by_key)
        if (live.arrival.silent_at <= now) silent.push_back(key);
  }
  for (std::size_t next = 0; next < silent.size();) {
    LiveByKey due;
    std::unique_lock lock(mutex_);
    for (; next < silent.size() && due.size() < batch_size; ++next)
      if (const Live* live = find(silent[next]); live != nullptr && live->arrival.silent_at <= now)
        due.emplace(silent[next], *live);
    lock.unlock();  // Other jobs need not wait for the store.
    std::vector<NodeUsage> batch;
    for (const auto& [key, live] : due) batch.push_back(merged_with_stored(live, usages_.find(key)));
    usages_.put(batch);
    lock.lock();
    for (const auto& [key, was] : due)
      if (const Live* live = find(key); live != nullptr && live->brief == was.brief) forget(key);
  }
}

}  // namespace crossjack
