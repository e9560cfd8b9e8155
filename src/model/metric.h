#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace crossjack {

enum class Kind {
  counter,  // Only grows; its timeline holds its rate.
  gauge,
};

enum class Scope {
  job,   // Read for each job and step.
  node,  // The whole node's, whoever caused it.
  gpu,   // Of one card or MIG slice that a job holds.
};

struct MetricInfo {
  std::string_view name;
  Kind kind;
  Scope scope;
  std::string_view series;  // Its name as a timeline; empty if it has none.
  std::string_view help;
  // Both are only for a job's metrics.
  bool is_exported =
      false;  // In the agent's /metrics. Each is a series for every job and node, so they are few.
  std::string_view label;  // If it has one, `top` and the job's page show it while it is above zero.
};

// A metric's position is its number in messages and in the store: add at the end, and never remove.
inline constexpr auto metric_table = std::to_array<MetricInfo>({
    // clang-format off
    {"cpu_seconds", Kind::counter, Scope::job, "cpus_busy", "CPU time", true},
    {"cpu_user_seconds", Kind::counter, Scope::job, "", "CPU time in user mode"},
    {"cpu_system_seconds", Kind::counter, Scope::job, "", "CPU time in the kernel"},
    {"cpus", Kind::gauge, Scope::job, "", "CPUs that the job may run on", true},
    {"memory_used_bytes", Kind::gauge, Scope::job, "memory_used_bytes", "Anonymous and shared memory", true},
    {"memory_cache_bytes", Kind::gauge, Scope::job, "memory_cache_bytes", "Page cache, less shared memory", true},
    {"memory_kernel_bytes", Kind::gauge, Scope::job, "", "Kernel memory charged to the job"},
    {"memory_swap_bytes", Kind::gauge, Scope::job, "memory_swap_bytes", "Memory that is swapped out"},
    {"memory_limit_bytes", Kind::gauge, Scope::job, "", "The memory limit, where there is one", true},
    {"memory_high_water_bytes", Kind::gauge, Scope::job, "", "The kernel's high-water mark, cache included"},
    {"memory_peak_bytes", Kind::gauge, Scope::job, "", "Most memory that is certain to have been used so far", true},
    {"oom_kills", Kind::counter, Scope::job, "", "Processes killed for lack of memory", true, "OOM kills"},
    {"read_bytes", Kind::counter, Scope::job, "read_bytes_per_second", "Bytes from read calls: files and pipes", true},
    {"write_bytes", Kind::counter, Scope::job, "write_bytes_per_second", "Bytes given to write calls", true},
    {"storage_read_bytes", Kind::counter, Scope::job, "", "Bytes fetched from storage, cache hits excluded"},
    {"storage_write_bytes", Kind::counter, Scope::job, "", "Bytes bound for storage"},
    {"cpu_stall_seconds", Kind::counter, Scope::job, "", "Time in which some thread waited for a CPU"},
    {"memory_stall_seconds", Kind::counter, Scope::job, "", "Time in which some thread waited for memory"},
    {"io_stall_seconds", Kind::counter, Scope::job, "", "Time in which some thread waited for I/O"},
    {"processes", Kind::gauge, Scope::job, "", "Live processes, without the scheduler's own"},
    {"threads", Kind::gauge, Scope::job, "", "Threads of those processes"},
    {"threads_running", Kind::gauge, Scope::job, "threads_running", "Threads on a CPU or waiting for one", true},
    {"threads_blocked", Kind::gauge, Scope::job, "threads_blocked", "Threads in uninterruptible sleep, mostly I/O", true},
    {"threads_sleeping", Kind::gauge, Scope::job, "", "Threads asleep"},
    {"threads_stopped", Kind::gauge, Scope::job, "", "Threads stopped, traced or dead"},
    {"node_load", Kind::gauge, Scope::node, "", "Load average over one minute"},
    {"node_memory_total_bytes", Kind::gauge, Scope::node, "", "Memory that the kernel manages"},
    {"node_memory_available_bytes", Kind::gauge, Scope::node, "", "Memory to be had without swapping"},
    {"node_disk_read_bytes", Kind::counter, Scope::node, "", "Bytes read from local disks"},
    {"node_disk_write_bytes", Kind::counter, Scope::node, "", "Bytes written to local disks"},
    {"node_network_receive_bytes", Kind::counter, Scope::node, "", "Bytes received by network interfaces"},
    {"node_network_transmit_bytes", Kind::counter, Scope::node, "", "Bytes sent by network interfaces"},
    {"node_infiniband_receive_bytes", Kind::counter, Scope::node, "", "Bytes received by InfiniBand ports"},
    {"node_infiniband_transmit_bytes", Kind::counter, Scope::node, "", "Bytes sent by InfiniBand ports"},
    {"node_nfs_read_bytes", Kind::counter, Scope::node, "", "Bytes read from NFS servers"},
    {"node_nfs_write_bytes", Kind::counter, Scope::node, "", "Bytes written to NFS servers"},
    {"node_lustre_read_bytes", Kind::counter, Scope::node, "", "Bytes read from Lustre"},
    {"node_lustre_write_bytes", Kind::counter, Scope::node, "", "Bytes written to Lustre"},
    {"processes_running", Kind::gauge, Scope::job, "", "Processes whose first thread is running"},
    {"processes_blocked", Kind::gauge, Scope::job, "", "Processes whose first thread is in uninterruptible sleep"},
    {"energy_joules", Kind::counter, Scope::job, "", "Its share of the node's energy and its GPUs', metered or estimated", true},
    {"metered_joules", Kind::counter, Scope::job, "", "Its share of what the node's meter counted, less the GPUs'"},
    {"power_watts", Kind::gauge, Scope::job, "power_watts", "Its share of the node's power and its GPUs', metered or estimated"},
    {"node_rated_watts_per_cpu", Kind::gauge, Scope::node, "", "The processors' rated power over their number of CPUs"},
    {"node_energy_joules", Kind::counter, Scope::node, "", "Energy of the node and its GPUs, metered or estimated"},
    {"node_unallocated_joules", Kind::counter, Scope::node, "", "The part of that energy that went to no job"},
    {"gpu_utilization", Kind::gauge, Scope::gpu, "gpus_busy", "Share of the time in which a kernel ran"},
    {"gpu_memory_used_bytes", Kind::gauge, Scope::gpu, "gpu_memory_used_bytes", "GPU memory in use; on a shared card, by the job's processes"},
    {"gpu_memory_total_bytes", Kind::gauge, Scope::gpu, "", "The memory of the card or slice"},
    {"gpu_power_watts", Kind::gauge, Scope::gpu, "", "Power drawn by the card; a slice has its part"},
    {"gpu_energy_joules", Kind::counter, Scope::gpu, "", "Energy of the card, divided among those that hold it"},
    {"gpu_temperature_celsius", Kind::gauge, Scope::gpu, "", "Temperature of the card"},
    {"gpu_throttled", Kind::gauge, Scope::gpu, "", "Whether heat or the power supply slowed the card"},
    {"gpu_power_capped", Kind::gauge, Scope::gpu, "", "Whether its power limit slowed the card"},
    {"gpu_xid_errors", Kind::counter, Scope::gpu, "", "Xid errors that the driver reported"},
    {"gpu_engine_activity", Kind::gauge, Scope::gpu, "", "Share of the time in which the compute engine was active"},
    {"gpu_sm_activity", Kind::gauge, Scope::gpu, "", "Share of the multiprocessors that had work"},
    {"gpu_sm_occupancy", Kind::gauge, Scope::gpu, "", "Share of the multiprocessors' places for warps that were taken"},
    {"gpu_tensor_activity", Kind::gauge, Scope::gpu, "", "Share of the cycles in which tensor cores were active"},
    {"gpu_fp16_activity", Kind::gauge, Scope::gpu, "", "Share of the cycles in which the FP16 pipe was active"},
    {"gpu_fp32_activity", Kind::gauge, Scope::gpu, "", "Share of the cycles in which the FP32 pipe was active"},
    {"gpu_fp64_activity", Kind::gauge, Scope::gpu, "", "Share of the cycles in which the FP64 pipe was active"},
    {"gpu_memory_activity", Kind::gauge, Scope::gpu, "", "Share of the card's memory bandwidth that was used"},
    // clang-format on
});

inline constexpr std::size_t metric_count = metric_table.size();

// One row of the table. Written as its name, which is checked at compile time: `reading["cpus"]`.
class Metric {
 public:
  consteval Metric(const char* name) {
    while (metric_table.at(index_).name != name) ++index_;
  }

  // Nothing for a number that only a later release knows.
  static constexpr std::optional<Metric> numbered(std::size_t index) {
    if (index >= metric_count) return std::nullopt;
    return Metric(Index{index});
  }

  static constexpr std::array<Metric, metric_count> all() {
    std::array<Metric, metric_count> metrics;
    for (std::size_t i = 0; i < metric_count; ++i) metrics[i].index_ = i;
    return metrics;
  }

  constexpr Metric() = default;
  [[nodiscard]] constexpr std::size_t index() const { return index_; }
  constexpr const MetricInfo* operator->() const { return &metric_table[index_]; }
  constexpr bool operator==(const Metric&) const = default;

 private:
  struct Index {
    std::size_t value;
  };
  constexpr explicit Metric(Index index) : index_(index.value) {}

  std::size_t index_ = 0;
};

inline constexpr std::array<Metric, metric_count> all_metrics = Metric::all();

// These need NVIDIA's profiling counters, which only one program on a node can use at a time.
inline constexpr auto gpu_profile_metrics = std::to_array<Metric>(
    {"gpu_engine_activity", "gpu_sm_activity", "gpu_sm_occupancy", "gpu_tensor_activity", "gpu_fp16_activity",
     "gpu_fp32_activity", "gpu_fp64_activity", "gpu_memory_activity"});

// At most one value for each metric.
template <class Value>
class PerMetric {
 public:
  std::optional<Value>& operator[](Metric metric) { return values_[metric.index()]; }
  const std::optional<Value>& operator[](Metric metric) const { return values_[metric.index()]; }
  bool operator==(const PerMetric&) const = default;

 private:
  std::array<std::optional<Value>, metric_count> values_;
};

// What the probes saw at one moment.
using Reading = PerMetric<double>;

}  // namespace crossjack
