#include "model/live.h"

namespace crossjack {

void LiveUse::operator+=(const LiveUse& more) {
  // An allocation whose use is unknown would look idle in a total.
  if (more.cpus_busy) add_to(cpus, more.cpus);
  if (more.memory_used_bytes) add_to(memory_limit_bytes, more.memory_limit_bytes);
  if (more.gpus_busy) add_to(gpus, more.gpus);
  if (more.gpu_memory_used_bytes) add_to(gpu_memory_total_bytes, more.gpu_memory_total_bytes);
  power_is_estimate |= more.power_is_estimate;
  for (const auto& [name, value] : more.metrics) metrics[name] += value;
  for (const auto figure :
       {&LiveUse::cpus_busy, &LiveUse::cpu_seconds, &LiveUse::memory_used_bytes, &LiveUse::memory_peak_bytes,
        &LiveUse::memory_cache_bytes, &LiveUse::memory_swap_bytes, &LiveUse::read_bytes_per_second,
        &LiveUse::write_bytes_per_second, &LiveUse::threads_running, &LiveUse::threads_blocked,
        &LiveUse::threads_sleeping, &LiveUse::threads_stopped, &LiveUse::process_count, &LiveUse::gpus_busy,
        &LiveUse::gpu_memory_used_bytes, &LiveUse::power_watts, &LiveUse::energy_joules})
    add_to(this->*figure, more.*figure);
}

}  // namespace crossjack
