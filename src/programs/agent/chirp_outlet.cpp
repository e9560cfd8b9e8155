#include "programs/agent/chirp_outlet.h"

#include "base/error.h"
#include "programs/agent/remote.h"
#include "programs/wrap/publish.h"

namespace crossjack {
namespace {

constexpr const char* chirp_task = "publish in the ad of a Docker job";

}  // namespace

ChirpOutlet::ChirpOutlet(std::shared_ptr<NetworkProcess> network, const std::string& root, Seconds every,
                         Tariff tariff)
    : network_(std::move(network)), proc_(root + "/proc"), every_(every), tariff_(std::move(tariff)) {}

Worker<NodeUsage> ChirpOutlet::sender_for(const Supervisor& starter, const JobIdentity& job) const {
  const SlotJob slot{"", job.cluster, job.id, job.cpus, job.memory_bytes, job.gpus, job.assigned_gpus};
  const auto remote = std::make_shared<Remote<network::ChirpService>>(network_, network::Nothing());
  return {{chirp_task, /*keeps_priority=*/true, /*exit_timeout=*/0},
          [starter, slot, remote, proc = proc_, tariff = tariff_](NodeUsage usage) {
            const auto address = chirp_address_of(Dir(proc), starter);
            if (!address)
              throw Error("the .chirp.config in its sandbox names no port that its starter listens on");
            const bool is_last = usage.ended_at.has_value();
            remote->ask({*address, chirp::slot_attributes(slot, std::move(usage), tariff), is_last});
          }};
}

void ChirpOutlet::send(Followed& job, NodeUsage usage, bool is_done) {
  job.sent_at = usage.sampled_at;
  job.was_done = is_done;
  if (is_done && !usage.ended_at) {
    usage.ended_at = usage.sampled_at;
    usage.complete = true;
  }
  attempt(chirp_task, [&] { job.sender.post(std::move(usage)); });
}

void ChirpOutlet::post(const Tracker& tracker, const std::vector<NodeUsage>& finished) {
  for (const NodeUsage& usage : finished)
    if (auto job = jobs_.extract(usage.key); job && !job.mapped().was_done) send(job.mapped(), usage, true);
  for (const auto& [path, tracked] : tracker.jobs()) {
    const auto& occupancy = tracked.occupancy();
    if (tracked.place().kind != CgroupKind::container || !occupancy || !occupancy->job ||
        !occupancy->supervisor)
      continue;
    const NodeUsage& usage = tracked.usage();
    if (!jobs_.contains(usage.key))
      jobs_.emplace(usage.key, Followed{sender_for(*occupancy->supervisor, *occupancy->job)});
    Followed& job = jobs_.at(usage.key);
    if (usage.sampled_at >= job.sent_at + every_ || tracked.is_done() != job.was_done)
      send(job, usage, tracked.is_done());
  }
}

}  // namespace crossjack
