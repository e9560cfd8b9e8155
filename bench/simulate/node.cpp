#include "node.h"

#include "model/wire/usage_codec.h"

namespace crossjack {
namespace {

constexpr Timestamp never = std::numeric_limits<Timestamp>::infinity();
constexpr Seconds between_copies = 10 * minute;
constexpr Seconds gathering_time = 2;

}  // namespace

// The first report has the copies that an agent which had run all along would have sent.
SimulatedNode::SimulatedNode(const Schedule& schedule, std::deque<NoisyJob>& models, int number,
                             Timestamp now)
    : schedule_(schedule), models_(models), number_(number) {
  std::mt19937 random(number);
  boot_id_ = fmt::format("{:08x}-{:04x}-4{:03x}-8{:03x}-{:012x}", random(), random() >> 16, random() >> 20,
                         random() >> 20, std::uint64_t{random()} << 16 ^ random());
  regular_at_ = now + std::uniform_real_distribution(0.0, sample_interval)(random);
  whole_at_ = regular_at_ + sample_interval * static_cast<double>(random() % 20);
  news_ = {.any = true, .all_jobs = true};
  for (std::int64_t job = number; job < schedule.jobs; job += schedule.nodes) {
    if (job >= schedule.running() && schedule.arrival_of(job) > now) break;
    if (schedule.end_of(job) <= now) {
      news_.finished.insert(job);
    } else {
      jobs_[job] = next_early_sample(job, now);
    }
    const bool has_copy = !jobs_.contains(job) || schedule.arrival_of(job) < whole_at_ - between_copies;
    (has_copy ? news_.copies : news_.summaries).insert(job);
  }
}

Timestamp SimulatedNode::next_early_sample(std::int64_t job, Timestamp now) const {
  const Seconds wait = std::max(gathering_time, (now - schedule_.arrival_of(job)) / 8);
  return wait < sample_interval ? now + wait : never;
}

Timestamp SimulatedNode::advance(Timestamp now) {
  News& news = is_reporting_ ? later_news_ : news_;
  if (now >= afterword_at_) {
    news.any = true;
    afterword_at_ = never;
  }
  while (!jobs_.empty() && schedule_.end_of(jobs_.begin()->first) <= now) {
    const std::int64_t job = jobs_.extract(jobs_.begin()).key();
    news.any = true;
    news.summaries.erase(job);
    news.copies.erase(job);
    news.finished.insert(job);
    afterword_at_ = now + gathering_time;
    if (job + schedule_.running() < schedule_.jobs) jobs_[job + schedule_.running()] = afterword_at_;
  }
  const bool is_regular = now >= regular_at_;
  const bool is_whole = is_regular && now >= whole_at_;
  if (is_regular) {
    news.any = news.all_jobs = true;
    regular_at_ = std::max(regular_at_ + sample_interval, now + sample_interval / 2);
  }
  if (is_whole) whole_at_ += between_copies;
  Timestamp next = std::min(regular_at_, afterword_at_);
  for (auto& [job, early_sample_at] : jobs_) {
    if (is_regular || now >= early_sample_at) {
      news.any = true;
      (is_whole ? news.copies : news.summaries).insert(job);
      early_sample_at = next_early_sample(job, now);
    }
    next = std::min({next, early_sample_at, schedule_.end_of(job)});
  }
  return next;
}

NodeUsage& SimulatedNode::usage_of(std::int64_t job, Timestamp now) {
  NodeUsage& usage = models_[job % models_.size()].at(now);
  usage.raw_id = std::to_string(Schedule::id_of(job));
  usage.key = {"bench", schedule_.node_of(job), usage.raw_id, boot_id_,
               static_cast<std::uint64_t>(9000 + job)};
  usage.uid = Schedule::uid_of(job);
  return usage;
}

std::string SimulatedNode::final_copy(std::int64_t job, Timestamp now) {
  NodeUsage usage = usage_of(job, now);
  usage.ended_at = usage.sampled_at = schedule_.end_of(job);
  usage.complete = true;
  for (StepUsage& step : usage.steps) {
    step.ended_at = usage.ended_at;
    step.complete = true;
    step.processes.clear();
  }
  return wire::encode_copy(usage);
}

SimulatedNode::Report SimulatedNode::report(Timestamp now) {
  news_.all_jobs |= later_news_.all_jobs;
  news_.summaries.merge(later_news_.summaries);
  news_.copies.merge(later_news_.copies);
  news_.finished.merge(later_news_.finished);
  later_news_ = {};
  is_reporting_ = true;

  wire::Message message{.status = {.cluster = "bench",
                                   .nodes = {schedule_.node_of(number_)},
                                   .boot_id = boot_id_,
                                   .interval = sample_interval,
                                   .watched = {{schedule_.started_at() - hour, now}},
                                   .version = CROSSJACK_VERSION}};
  for (const Metric metric : all_metrics)
    if (metric->scope == Scope::node) message.status.reading[metric] = models_[0].at(now).tally.value(metric);
  for (const std::int64_t job : news_.copies) {
    NodeUsage& usage = usage_of(job, now);
    const Timestamp sampled_at =
        std::exchange(usage.sampled_at, std::min(usage.sampled_at, schedule_.end_of(job) - 1));
    message.copies.push_back(wire::encode_copy(usage));
    usage.sampled_at = sampled_at;
  }
  for (const std::int64_t job : news_.finished) message.copies.push_back(final_copy(job, now));
  for (const std::int64_t job : news_.summaries)
    if (jobs_.contains(job)) message.summaries.push_back(wire::encode_summary(usage_of(job, now)));
  return {std::move(message), news_.all_jobs, static_cast<int>(news_.finished.size())};
}

void SimulatedNode::note_delivery() {
  news_ = std::exchange(later_news_, {});
  is_reporting_ = false;
}

}  // namespace crossjack
