#include "programs/agent/chirp_outlet.h"

#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/os/log.h"
#include "programs/wrap/publish.h"

namespace crossjack {

ChirpOutlet::ChirpOutlet(const std::string& root, Seconds every, Tariff tariff)
    : proc_(root + "/proc"), every_(every), tariff_(std::move(tariff)) {}

void ChirpOutlet::deliver(Guarded<Mailbox>& mailbox, const std::string& proc, const Tariff& tariff) {
  const auto take = [](Mailbox& kept) {
    kept.has_courier = kept.next.has_value();
    return std::exchange(kept.next, std::nullopt);
  };
  while (auto update = mailbox.with(take)) {
    try {
      const auto address = chirp_address_of(Dir(proc), update->starter);
      if (!address) throw Error("its sandbox names no port of its starter's");
      chirp::publish(*address, update->slot, std::move(update->usage), tariff);
    } catch (const std::exception& error) {
      log_sparingly("cannot publish in the ad of a Docker job: {}", error.what());
    }
  }
}

void ChirpOutlet::send(Followed& job, const NodeUsage& usage, bool is_done) const {
  job.sent_at = usage.sampled_at;
  job.was_done = is_done;
  Update update{job.starter, job.slot, usage};
  if (is_done && !usage.ended_at) {
    update.usage.ended_at = usage.sampled_at;
    update.usage.complete = true;
  }
  // Each job has its own thread, since one that keeps its starter busy must not cost others their last
  // update.
  try {
    job.mailbox->with([&](Mailbox& kept) {
      kept.next = std::move(update);
      if (!kept.has_courier)
        std::thread([mailbox = job.mailbox, proc = proc_, tariff = tariff_] {
          deliver(*mailbox, proc, tariff);
        }).detach();
      kept.has_courier = true;
    });
  } catch (const std::system_error& error) {
    log_sparingly("cannot publish in the ad of a Docker job: {}", error.what());
  }
}

void ChirpOutlet::post(const Tracker& tracker, const std::vector<NodeUsage>& finished) {
  for (const NodeUsage& usage : finished)
    if (auto job = jobs_.extract(usage.key); job && !job.mapped().was_done) send(job.mapped(), usage, true);
  for (const auto& [path, tracked] : tracker.jobs()) {
    const auto& occupancy = tracked.occupancy();
    if (!occupancy || occupancy->kind != JobKind::container || !occupancy->job || !occupancy->starter)
      continue;
    const NodeUsage& usage = tracked.usage();
    Followed& job =
        jobs_.try_emplace(usage.key, Followed{*occupancy->starter, *occupancy->job}).first->second;
    if (usage.sampled_at >= job.sent_at + every_ || tracked.is_done() != job.was_done)
      send(job, usage, tracked.is_done());
  }
}

}  // namespace crossjack
