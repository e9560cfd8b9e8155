#include "programs/agent/publisher.h"

#include <algorithm>

#include "analysis/live/live.h"
#include "base/os/log.h"
#include "model/wire/usage_codec.h"

namespace crossjack {
namespace {

// The server may miss a restart or several, so earlier spans are repeated.
constexpr std::size_t most_spans = 8;
constexpr Seconds gathering_time = 2;
constexpr double samples_between_full_snapshots = 20;

// Takes the usages' encoded snapshots from the end of `snapshots`.
std::map<UsageKey, std::string> take_by_key(const std::vector<const NodeUsage*>& usages,
                                            std::vector<std::string>& snapshots) {
  std::map<UsageKey, std::string> by_key;
  auto snapshot = snapshots.end() - std::ssize(usages);
  for (const NodeUsage* usage : usages) by_key[usage->key] = std::move(*snapshot++);
  return by_key;
}

}  // namespace

Publisher::Publisher(Tracker& tracker, Journal& journal, Outlets outlets, wire::NodeStatus status)
    : tracker_(tracker), journal_(journal), outlets_(outlets), status_(std::move(status)) {}

void Publisher::note_watching() {
  const Timestamp now = tracker_.now();
  auto& spans = status_.watched;
  if (!std::exchange(span_is_ours_, true) || now - spans.back().to > longest_pause(status_.interval))
    spans.push_back({now, now});
  spans.back().to = now;
  if (spans.size() > most_spans) spans.erase(spans.begin());
}

std::vector<NodeUsage> Publisher::tell_jobs() {
  auto finished = tracker_.take_finished();
  if (outlets_.chirp != nullptr) outlets_.chirp->post(tracker_, finished);
  if (outlets_.power != nullptr) outlets_.power->post(tracker_.devices().energy());
  return finished;
}

void Publisher::publish_regular() {
  tracker_.now() >= full_due_at_ ? publish_full() : publish_brief(tell_jobs());
}

void Publisher::publish_if_due() {
  const auto finished = tell_jobs();
  if (!finished.empty() || tracker_.now() >= due_at_) {
    publish_brief(finished);
  } else if (tracker_.has_changed()) {
    due_at_ = std::min(due_at_, tracker_.now() + gathering_time);
  }
}

void Publisher::publish_live() {
  MetricsOutlet::Links links;
  if (outlets_.uplink != nullptr) links.server = outlets_.uplink->is_failing() ? 0 : 1;
  if (outlets_.spool != nullptr) {
    const Spool::State spool = outlets_.spool->state();
    links.spool_jobs = static_cast<double>(spool.jobs);
    links.spool_fullness = spool.fullness;
    links.spool_dropped = static_cast<double>(spool.dropped);
  }
  if (outlets_.redis != nullptr) {
    std::vector<LiveNode> nodes;
    // Redis's readers know only the wall clock, which may have been set since the agent's own began.
    const Seconds drift = wall_time() - tracker_.now();
    for (const NodeUsage* usage : tracker_.running()) {
      LiveNode& node = nodes.emplace_back(live_node_of(*usage, status_.interval, true));
      add_to(node.start_time, drift);
      add_to(node.sample_time, drift);
    }
    outlets_.redis->post(std::move(nodes));
    links.redis = outlets_.redis->is_up();
  }
  if (outlets_.metrics != nullptr) outlets_.metrics->post(tracker_, links);
}

void Publisher::gather_warnings() {
  status_.warnings = tracker_.warnings();
  if (outlets_.spool != nullptr)
    std::ranges::move(outlets_.spool->state().warnings, std::back_inserter(status_.warnings));
  if (journal_.is_behind())
    status_.warnings.emplace_back(
        "the agent cannot write its state, so a restart would lose what it has not yet delivered; make room on the disk of agent.state");
  for (const std::string& warning : status_.warnings) log_sparingly("{}", warning);
}

wire::Message Publisher::begin_record(const std::vector<NodeUsage>& finished) {
  status_.nodes = tracker_.node_names();
  status_.reading = tracker_.node_reading();
  gather_warnings();
  if (outlets_.spool != nullptr) outlets_.spool->save();
  if (outlets_.spool == nullptr || outlets_.spool->state().jobs == 0) journal_.forget_finished();

  wire::Message record{.status = status_};
  for (NodeUsage usage : finished) {
    // The server keeps the snapshot with the latest sample time. Two steps up put the final one above any
    // that is recovered from the journal, which in turn is one step above the last running one.
    usage.sampled_at = std::nextafter(std::nextafter(usage.sampled_at, 1e30), 1e30);
    if (outlets_.spool != nullptr) outlets_.spool->add(usage);
    record.summaries.push_back(wire::encode_summary(usage));
  }
  return record;
}

void Publisher::publish_full() {
  const auto finished = tell_jobs();
  wire::Message record = begin_record(finished);
  tracker_.take_changed();
  const auto running = tracker_.running();
  for (const NodeUsage* usage : running) record.copies.push_back(wire::encode_copy(*usage));
  journal_.start_over(record);
  full_due_at_ = tracker_.now() + std::min(10 * minute, samples_between_full_snapshots * status_.interval);
  send({.status = status_, .full_snapshots = take_by_key(running, record.copies)}, finished, record);
}

void Publisher::publish_brief(const std::vector<NodeUsage>& finished) {
  wire::Message record = begin_record(finished);
  const auto changed = tracker_.take_changed();
  for (const NodeUsage* usage : changed) record.summaries.push_back(wire::encode_summary(*usage));
  if (journal_.is_behind()) {
    for (const NodeUsage* usage : tracker_.running()) record.copies.push_back(wire::encode_copy(*usage));
    journal_.start_over(record);
  } else {
    journal_.append(record);
  }
  send({.status = status_, .brief_snapshots = take_by_key(changed, record.summaries)}, finished, record);
}

void Publisher::send(Uplink::News news, const std::vector<NodeUsage>& finished, wire::Message& record) {
  for (std::size_t i = 0; i < finished.size(); ++i) {
    news.finished.push_back(finished[i].key);
    journal_.keep_finished(std::move(record.summaries[i]));
  }
  if (outlets_.uplink != nullptr) outlets_.uplink->post(std::move(news));
  publish_live();
  // The scheduler ends a job a moment after its cgroup has gone; one more message covers that moment.
  due_at_ = finished.empty() ? std::numeric_limits<Timestamp>::infinity() : tracker_.now() + gathering_time;
}

}  // namespace crossjack
