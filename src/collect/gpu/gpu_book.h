#pragma once

#include "collect/devices/tenant.h"
#include "collect/gpu/gpu_reader.h"
#include "model/held_gpu.h"

namespace crossjack {

struct GpuState {
  GpuReading last;
  std::vector<HeldGpu::Holder> holders;
  Timestamp held_at = 0;
  std::optional<Timestamp> profile_dead_since;
  bool has_faulted = false;  // Since its profiling counters last showed any work.
};

// Puts what happened on each GPU between two snapshots into the usages of the jobs that held it.
class GpuBook {
 public:
  // Over a longer time between two snapshots, what the cards did is unknown.
  explicit GpuBook(Seconds longest_span) : longest_span_(longest_span) {}

  void take(GpuSnapshot snapshot, Tenants tenants);

  // None once the last snapshot is too old.
  [[nodiscard]] std::vector<HeldGpu> gpus(Timestamp now) const;
  [[nodiscard]] double joules() const { return joules_; }
  [[nodiscard]] double unallocated_joules() const { return unallocated_joules_; }
  // Extrapolated from the last snapshot, at the power that it showed.
  [[nodiscard]] double joules_by(Timestamp now) const;

 private:
  struct Turn;
  void enter(GpuState& state, Turn& turn, Tenants tenants);

  Seconds longest_span_;
  std::vector<GpuState> gpus_;
  Timestamp taken_at_ = 0;
  double joules_ = 0;
  double unallocated_joules_ = 0;
  double watts_ = 0;
};

// What a card used between two readings: by its counter, unless that is at odds with its power.
Figure card_joules(const GpuReading& earlier, const GpuReading& later, Seconds elapsed);

}  // namespace crossjack
