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

UsageIngest::Live& UsageIngest::hold(const NodeUsage& usage, std::string summary, const Arrival& arrival) {
  Live& live = live_[usage.key.job][usage.key];
  live.summary = std::make_shared<const std::string>(std::move(summary));
  live.arrival = arrival;
  live.raw_id = usage.raw_id;
  live.clock_offset = usage.clock_offset;
  if (!usage.raw_id.empty() && usage.raw_id != usage.key.job) sluid_of_[usage.raw_id] = usage.key.job;
  return live;
}

void UsageIngest::hold_stored(const NodeUsage& usage, const Arrival& arrival) {
  Live& live = hold(usage, wire::encode_summary(usage), arrival);
  // A tail finer than the timeline that it will join would only take memory.
  live.tail.clear();
  live.tail.reserve(usage.timelines.size());
  for (const Series& series : usage.timelines)
    live.tail.push_back({series.metric, Timeline(series.timeline.level()), series.gpu});
}

void UsageIngest::release(const UsageKey& key) {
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
      NodeUsage& copy = batch.emplace_back(decoded(*next, &wire::UsageReader::copy));
      if (copy.key.boot_id == message.status.boot_id) continue;
      if (const auto known = store_.usage(copy.key)) copy.clock_offset = known->clock_offset;
    }
    take_copies(batch, arrival);
  }
  for (const std::string& bytes : message.summaries)
    take_summary(bytes, decoded(bytes, &wire::UsageReader::summary), arrival);
}

void UsageIngest::take_copies(const std::vector<NodeUsage>& copies, const Arrival& arrival) {
  store_.put_usages(copies);
  const std::scoped_lock lock(mutex_);
  for (const NodeUsage& copy : copies) {
    const Live* live = find(copy.key);
    if (live != nullptr && wire::decode_without_steps(*live->summary).supersedes(copy)) continue;
    if (copy.ended_at) {
      release(copy.key);
    } else {
      hold_stored(copy, arrival);
    }
  }
}

void UsageIngest::take_summary(const std::string& bytes, const NodeUsage& usage, const Arrival& arrival) {
  std::unique_lock lock(mutex_);
  if (find(usage.key) == nullptr) {
    lock.unlock();  // Other jobs' summaries need not wait for the store.
    const auto stored = store_.usage(usage.key);
    if (stored && !usage.supersedes(*stored)) return;
    lock.lock();
    if (stored && find(usage.key) == nullptr) hold_stored(*stored, arrival);
  }
  const Live* known = find(usage.key);
  const NodeUsage before = known != nullptr ? wire::decode_without_steps(*known->summary) : NodeUsage{};
  if (known != nullptr && !usage.supersedes(before)) return;
  extend(hold(usage, bytes, arrival).tail, before, usage);
}

NodeUsage UsageIngest::whole(const Live& live, std::optional<NodeUsage> stored) {
  NodeUsage usage = wire::decode_summary(*live.summary);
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
  std::vector<NodeUsage> usages = store_.usages_named(name);
  for (NodeUsage& stored : usages)
    if (const auto newer = live.extract(stored.key)) stored = whole(newer.mapped(), std::move(stored));
  for (const auto& [key, only_live] : live) usages.push_back(whole(only_live, std::nullopt));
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
        found.push_back(
            {.summary = live.summary, .clock_offset = live.clock_offset, .arrival = live.arrival});
  }
  std::vector<LiveNode> nodes;
  nodes.reserve(found.size());
  for (const Live& live : found) {
    NodeUsage usage = (with_processes ? wire::decode_summary : wire::decode_without_steps)(*live.summary);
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
    for (const auto& [key, live] : due) batch.push_back(whole(live, store_.usage(key)));
    store_.put_usages(batch);
    lock.lock();
    for (const auto& [key, was] : due)
      if (const Live* live = find(key); live != nullptr && live->summary == was.summary) release(key);
  }
}

}  // namespace crossjack
