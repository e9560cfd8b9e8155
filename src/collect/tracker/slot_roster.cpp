#include "collect/tracker/slot_roster.h"

#include <algorithm>

#include "base/error.h"

namespace crossjack {
namespace {

void identify(SlotRoster::UnidentifiedCgroup& cgroup, const std::vector<SlotJob>& slots,
              const HtcondorOptions& options) {
  std::optional<DockerJob> container;
  if (cgroup.kind == JobKind::container) {
    container = parse_container_name(options.container_name(cgroup.name));
    cgroup.is_stranger = !container;
    if (!container) return;
    cgroup.starter = container->starter;
  }
  const auto slot = std::ranges::find_if(slots, [&](const SlotJob& each) {
    if (!container) return is_cgroup_of_slot(cgroup.name, each.slot);
    return each.id == container->id &&
           (container->slot.empty() || each.slot.substr(0, each.slot.find('@')) == container->slot);
  });
  if (slot != slots.end()) cgroup.job = *slot;
}

// Returns what went wrong.
std::string identify_all(std::vector<SlotRoster::UnidentifiedCgroup>& unidentified,
                         const HtcondorOptions& options) {
  std::string problem;
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception& error) {
      problem = error.what();
    }
  };
  std::vector<SlotJob> slots;
  attempt([&] {
    if (!options.busy_slots) throw Error("condor_config_val is not on the agent's PATH");
    slots = options.busy_slots();
  });
  for (SlotRoster::UnidentifiedCgroup& cgroup : unidentified)
    attempt([&] { identify(cgroup, slots, options); });
  return problem;
}

}  // namespace

void SlotRoster::ask(std::vector<UnidentifiedCgroup> unidentified, Timestamp now) {
  if (awaiting_ || unidentified.empty() || now < next_due()) return;
  if (!thread_)
    thread_.emplace([exchange = exchange_, options = options_] {
      Exchange work = exchange->with([](Exchange& kept) { return std::move(kept); });
      work.problem = identify_all(work.unidentified, options);
      work.is_answered = true;
      exchange->with([&](Exchange& kept) { kept = std::move(work); });
    });
  exchange_->with([&](Exchange& kept) { kept = {std::move(unidentified)}; });
  thread_->wake();
  awaiting_ = true;
  asked_at_ = looked_at_ = now;
  pause_ = std::min(2 * pause_, minute);
}

std::vector<SlotRoster::UnidentifiedCgroup> SlotRoster::take_answers(Timestamp now) {
  if (!awaiting_) return {};
  looked_at_ = now;
  Exchange answer =
      exchange_->with([](Exchange& kept) { return kept.is_answered ? std::exchange(kept, {}) : Exchange{}; });
  if (!answer.is_answered) return {};
  awaiting_ = false;
  problem_ = std::move(answer.problem);
  return std::move(answer.unidentified);
}

Timestamp SlotRoster::next_due() const {
  // The longer an answer has taken, the less often it is looked for.
  return looked_at_ + (awaiting_ ? std::clamp((looked_at_ - asked_at_) / 4, 0.01, 1.0) : pause_);
}

}  // namespace crossjack
