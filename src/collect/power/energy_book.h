#pragma once

#include "collect/gpu/gpu_book.h"
#include "collect/power/energy_ledger.h"
#include "collect/power/node_meter.h"

namespace crossjack {

// Keeps the ledger: from the node's best meter, less any GPUs that it includes, or else from the model.
class EnergyBook {
 public:
  EnergyBook(EnergyOptions options, const std::string& root, const Clock& clock);

  // Adds the energy used since the last call to the ledger.
  void settle(Timestamp now, const GpuBook& gpus, Tenants tenants);
  // Puts all that a job is owed into its usage, which must have just been sampled.
  void charge(const Tenant& tenant);
  void close() { ledger_.close(); }

  // Call settle() by this time, or a counter may wrap unseen.
  [[nodiscard]] Timestamp next_due() const;
  [[nodiscard]] Timestamp settled_at() const { return settled_at_; }
  [[nodiscard]] const EnergyLedger& ledger() const { return ledger_; }
  [[nodiscard]] bool is_kept() const { return busy_cpu_seconds_.has_value(); }
  [[nodiscard]] Figure rated_watts_per_cpu() const { return ratio(rated_watts_, cpus_); }
  [[nodiscard]] const std::string& meter() const { return meter_name_; }  // "model" if there is none.
  [[nodiscard]] Figure watts() const { return watts_; }                   // What it read last.
  [[nodiscard]] Figure idle_watts() const;                                // If it is set, or has been seen.
  [[nodiscard]] const NodeMeter& meters() const { return meter_; }

 private:
  // The time for which the node has been idle.
  struct Lull {
    std::string meter;
    Seconds seconds = 0;
    double joules = 0;
  };

  double idle_joules(const EnergyLedger::Period& period);

  EnergyOptions options_;
  NodeMeter meter_;
  KernelFile cpu_times_;
  Figure rated_watts_;
  Bytes memory_bytes_ = 0;
  EnergyLedger ledger_;
  Timestamp settled_at_ = 0;
  Figure busy_cpu_seconds_;
  double cpus_ = 0;
  double gpu_joules_ = 0;  // GPU energy that has been subtracted from the meter's, or need not be.
  std::string meter_name_ = "model";
  Figure watts_;
  Figure highest_watts_;
  Lull lull_;
  std::map<std::string, double> idle_watts_seen_;  // By meter.
};

}  // namespace crossjack
