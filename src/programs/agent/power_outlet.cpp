#include "programs/agent/power_outlet.h"

#include "base/error.h"
#include "base/os/files.h"
#include "base/os/log.h"
#include "collect/power/shared_power.h"

namespace crossjack {

void PowerOutlet::post(const EnergyBook& energy) {
  constexpr Seconds shortest_mean = 2;
  if (!energy.watts()) joules_.reset();
  const Seconds length = energy.settled_at() - posted_at_;
  if (!energy.watts() || (joules_ && length < shortest_mean)) return;
  posted_at_ = energy.settled_at();
  const double joules = energy.ledger().joules();
  const Figure before = std::exchange(joules_, joules);
  if (!before) return;
  try {
    replace_file(path_, shared_power_text({(joules - *before) / length, energy.idle_watts()},
                                          wall_time() + longest_pause(interval_) + shortest_mean));
    ::chmod(path_.c_str(), 0644);
  } catch (const Error& error) {
    log_sparingly("wrappers will estimate their energy: {}", error.what());
  }
}

}  // namespace crossjack
