#pragma once

#include "collect/devices/tenant.h"

namespace crossjack {

// Shares the energy of a node, without its GPUs, among its jobs. Idle power goes by the CPUs that each holds.
// The rest is pooled, and each job draws on the pool for its CPU time whenever it is sampled. So every joule
// is in one place at any moment: owed to a job, pooled or unallocated.
class EnergyLedger {
 public:
  struct Period {
    Span span;
    double joules = 0;
    double idle_joules = 0;
    bool metered = false;
    double cpus = 0;
    Seconds busy_cpu_seconds = 0;  // Of all processes, whether or not they are a job's.
  };

  void deposit(const Period& period, Tenants tenants);
  // For the CPU time that the usage has gained since the last call.
  void draw(const Tenant& tenant);
  // Once every job has drawn, what is left was used by no job.
  void close();

  [[nodiscard]] double joules() const { return joules_; }
  [[nodiscard]] double unallocated_joules() const { return unallocated_joules_; }

 private:
  struct Pool {
    double joules = 0;
    double metered_joules = 0;
    Seconds cpu_seconds = 0;
  };

  Pool pool_;
  double joules_ = 0;
  double unallocated_joules_ = 0;
};

}  // namespace crossjack
