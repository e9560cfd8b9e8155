#pragma once

#include "base/units.h"

namespace crossjack {

// What was held over some time, and how much of it was at work.
struct Holding {
  Seconds cpu_seconds = 0;
  Figure busy_cpu_seconds;
  double gibibyte_seconds = 0;
  Seconds gpu_seconds = 0;
  Figure busy_gpu_seconds;
};

// Estimates energy where there is no meter: power rises in a straight line from idle to busy. Each figure
// is the setting of the same name in the section `energy`.
struct PowerModel {
  static constexpr double usual_cpu_watts = 5;
  static constexpr double assumed_busy_share = 0.5;  // Of what was held, where its use is unknown.

  Figure cpu_watts;
  double gpu_watts = 300;
  double idle_share = 0.3;
  double memory_watts = 0.2;

  // Of CPUs and memory. The site's figure for a CPU beats the processor's rated one.
  [[nodiscard]] double host_joules(const Holding& held, Figure rated_cpu_watts = std::nullopt) const {
    return cpu_watts.value_or(rated_cpu_watts.value_or(usual_cpu_watts)) *
               at_full_power(held.cpu_seconds, held.busy_cpu_seconds) +
           memory_watts * held.gibibyte_seconds;
  }

  [[nodiscard]] double gpu_joules(const Holding& held) const {
    return gpu_watts * at_full_power(held.gpu_seconds, held.busy_gpu_seconds);
  }

  bool operator==(const PowerModel&) const = default;

 private:
  [[nodiscard]] Seconds at_full_power(Seconds held, Figure busy) const {
    return idle_share * held + (1 - idle_share) * busy.value_or(assumed_busy_share * held);
  }
};

}  // namespace crossjack
