#include "base/os/clock.h"

#include <ctime>

namespace crossjack {
namespace {

double read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

}  // namespace

Timestamp wall_time() { return read_clock(CLOCK_REALTIME); }

Seconds cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

Seconds process_cpu_time() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

Seconds uptime() { return read_clock(CLOCK_BOOTTIME); }

}  // namespace crossjack
