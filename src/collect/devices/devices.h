#pragma once

#include "collect/power/energy_book.h"

namespace crossjack {

// A node's GPUs and meters, and their share for each job. Nothing here waits for a device, unless it says so.
class Devices {
 public:
  Devices(DeviceOptions options, std::string root, Clock clock);

  // Takes in new readings, and asks for more. Call it before jobs are charged, and by next_due().
  void attend(Tenants tenants);
  // Puts a job's energy into its usage, which must have just been sampled.
  void charge(const Tenant& tenant) { energy_.charge(tenant); }
  // After all jobs have been charged.
  void close_energy() { energy_.close(); }
  // A driver can be loaded at any time.
  void look_for_gpus();
  // Has the GPUs read afresh, and waits for that at most so long.
  void await_gpus(Tenants tenants, Seconds timeout);

  [[nodiscard]] Timestamp next_due() const;
  // Whether an ended job's GPUs have been read once more, or the wait for that has run out.
  [[nodiscard]] bool is_done_with(const NodeUsage& ended) const;

  [[nodiscard]] std::vector<HeldGpu> gpus() const { return gpus_.gpus(clock_()); }
  [[nodiscard]] const EnergyBook& energy() const { return energy_; }
  void add_node_energy(Reading& node) const;
  [[nodiscard]] bool has_gpu_source() const { return reader_.has_value(); }
  [[nodiscard]] bool has_read_gpus() const { return answered_for_ > 0; }
  [[nodiscard]] std::vector<std::string> gpu_problems() const;
  [[nodiscard]] Seconds gpu_seconds() const { return gpu_seconds_; }
  [[nodiscard]] Seconds energy_seconds() const { return energy_seconds_; }

 private:
  [[nodiscard]] bool is_awaiting() const { return reader_ && reader_->is_pending(); }
  void take_answer(Tenants tenants);
  void ask(Tenants tenants);

  GpuOptions options_;
  std::string root_;
  Clock clock_;
  GpuBook gpus_;
  EnergyBook energy_;
  std::optional<Worker<GpuQuestion, GpuSnapshot>> reader_;
  Timestamp asked_at_ = 0;
  Timestamp answered_for_ = 0;  // When the latest reading that has come back was asked for.
  Timestamp attended_at_ = 0;
  Timestamp next_ask_at_ = 0;
  std::vector<std::string> problems_;
  Seconds gpu_seconds_ = 0;
  Seconds energy_seconds_ = 0;
};

}  // namespace crossjack
