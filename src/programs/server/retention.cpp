#include "programs/server/retention.h"

#include <thread>

#include "base/os/clock.h"

namespace crossjack {

void drop_old_timelines(sql::UsageTable& usages, Timestamp before, bool co2_by_the_hour,
                        const std::stop_token& stop) {
  constexpr std::size_t usages_at_once = 100;
  constexpr Metric power = "power_watts";
  const std::span kept(&power, co2_by_the_hour ? 1 : 0);
  while (!stop.stop_requested()) {
    const Seconds began = uptime();
    if (usages.drop_timelines(before, kept, usages_at_once) < usages_at_once) return;
    // Years of jobs may be due, and agents get most of the turns meanwhile.
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min(1.0, 4 * (uptime() - began))));
  }
}

}  // namespace crossjack
