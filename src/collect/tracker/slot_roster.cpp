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

SlotRoster::SlotRoster(HtcondorOptions options)
    : worker_({"ask the startd"}, [options = std::move(options)](std::vector<UnidentifiedCgroup> cgroups) {
        std::string problem = identify_all(cgroups, options);
        return Answers{std::move(cgroups), std::move(problem)};
      }) {}

void SlotRoster::ask(std::vector<UnidentifiedCgroup> unidentified, Timestamp now) {
  if (is_awaiting() || unidentified.empty() || now < next_due()) return;
  worker_.post(std::move(unidentified));
  asked_at_ = looked_at_ = now;
  pause_ = std::min(2 * pause_, minute);
}

std::vector<SlotRoster::UnidentifiedCgroup> SlotRoster::take_answers(Timestamp now) {
  if (!is_awaiting()) return {};
  looked_at_ = now;
  auto answers = worker_.take();
  if (!answers) return {};
  problem_ = std::move(answers->problem);
  return std::move(answers->cgroups);
}

Timestamp SlotRoster::next_due() const {
  // The longer an answer has taken, the less often it is looked for.
  return looked_at_ + (is_awaiting() ? std::clamp((looked_at_ - asked_at_) / 4, 0.01, 1.0) : pause_);
}

}  // namespace crossjack
