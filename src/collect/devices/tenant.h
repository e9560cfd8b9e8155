#pragma once

#include <functional>
#include <span>

#include "collect/gpu/gpu.h"
#include "schedulers/step_layout.h"

namespace crossjack {

// Energy that is a job's and has not been put into its usage yet.
struct Owed {
  double host_joules = 0;
  double metered_joules = 0;  // The part of host_joules that a meter measured.
  Seconds metered_seconds = 0;
  double gpu_joules = 0;
  Seconds gpu_seconds = 0;
  IdleGuess idle_guess;
};

// A job's share of the node's GPUs and energy, as far as that is not in its usage.
struct DeviceShare {
  std::string cgroup;  // Below the top of the hierarchy.
  bool unified = false;
  bool was_running = false;  // The job was running before the agent first saw it.
  Figure cpus;               // In place of those that its cgroup has.
  // Says which GPU processes are a command's, since a command has no cgroup.
  std::function<bool(const GpuProcess&, const GpuReading&)> owns;

  const StepLayout* step_layout = nullptr;
  std::optional<std::string> assigned_gpus;  // Of a job in a slot: those that the slot names.
  bool runs_a_profiler = false;              // Of a command, which has no steps to show that.

  // While a site's Prolog or Epilog may be at work in its cgroup, and nothing of the user's is.
  std::optional<Timestamp> site_only_since;

  bool has_claim = false;
  bool claims_all_cards = false;  // Its cgroup is open to them all, as one without a device filter is too.
  bool had_processes = false;
  std::optional<Timestamp> next_cgroup_question_at;  // Unknown until the first.
  Owed owed;
  Figure charged_cpu_seconds;
  Figure charged_until;
  double gpu_watts = 0;
};

struct Tenant {
  NodeUsage& usage;
  DeviceShare& device_share;

  [[nodiscard]] Span life() const {
    return {usage.started_at, usage.ended_at.value_or(std::numeric_limits<Timestamp>::infinity())};
  }
};

bool is_profiler(std::string_view program);

using Tenants = std::span<const Tenant>;

}  // namespace crossjack
