#include "collect/kernel/cgroup.h"

#include <algorithm>

#include "base/os/kernel_text.h"

namespace crossjack {
namespace {

// Each parser says whether it understood its file.
using Parser = bool (*)(std::string_view, Sample&);

bool set(Sample& sample, Metric metric, Figure value) { return (sample.reading[metric] = value).has_value(); }

bool parse_cpu_stat(std::string_view text, Sample& sample) {
  const auto [total, user, system] = parse_keyed(text, {"usage_usec", "user_usec", "system_usec"});
  set(sample, "cpu_user_seconds", ratio(user, 1e6));
  set(sample, "cpu_system_seconds", ratio(system, 1e6));
  return set(sample, "cpu_seconds", ratio(total, 1e6));
}

bool parse_cpuacct_usage(std::string_view text, Sample& sample) {
  return set(sample, "cpu_seconds", ratio(parse_count(text), 1e9));
}

bool parse_cpuacct_stat(std::string_view text, Sample& sample) {
  const auto [user, system] = parse_keyed(text, {"user", "system"});
  set(sample, "cpu_system_seconds", scaled(system, clock_tick));
  return set(sample, "cpu_user_seconds", scaled(user, clock_tick));
}

bool parse_per_core(std::string_view text, Sample& sample) {
  std::vector<CoreTime> cores;
  for (std::uint32_t core = 0; !trim(text).empty(); ++core) {
    const auto nanoseconds = parse_count(take_word(text));
    if (!nanoseconds) return false;
    if (*nanoseconds > 0) cores.push_back({core, *nanoseconds / 1e9});
  }
  sample.cores = std::move(cores);
  return true;
}

// "0-3,8". The list is empty where Slurm does not confine jobs, and then says nothing of the job's CPUs.
bool parse_cpu_list(std::string_view text, Sample& sample) {
  Figure cpus;
  for (text = trim(text); !text.empty();) {
    auto range = take_until(text, ',');
    const auto low = parse_count(take_until(range, '-'));
    const auto high = range.empty() ? low : parse_count(range);
    if (!low || !high || *high < *low) return false;
    add_to(cpus, *high - *low + 1);
  }
  set(sample, "cpus", cpus);
  return true;
}

// The kernel counts shared memory as cache, though it cannot be dropped.
bool set_memory(Sample& sample, Figure anonymous, Figure file, Figure shared) {
  if (file) set(sample, "memory_cache_bytes", std::max(0.0, *file - shared.value_or(0)));
  return anonymous && set(sample, "memory_used_bytes", *anonymous + shared.value_or(0));
}

bool parse_memory_stat_v2(std::string_view text, Sample& sample) {
  // "kernel" came with Linux 5.18; before that its largest parts must do.
  auto [anonymous, file, shared, kernel, stack, tables, slab] =
      parse_keyed(text, {"anon", "file", "shmem", "kernel", "kernel_stack", "pagetables", "slab"});
  if (!kernel)
    for (const Figure& part : {stack, tables, slab}) add_to(kernel, part);
  set(sample, "memory_kernel_bytes", kernel);
  return set_memory(sample, anonymous, file, shared);
}

// Only the "total_" lines include the steps and tasks below.
bool parse_memory_stat_v1(std::string_view text, Sample& sample) {
  text.remove_prefix(std::min(text.find("total_"), text.size()));
  const auto [anonymous, file, shared, swap] =
      parse_keyed(text, {"total_rss", "total_cache", "total_shmem", "total_swap"});
  set(sample, "memory_swap_bytes", swap);
  return set_memory(sample, anonymous, file, shared);
}

// "No limit" is "max" on v2 and a number near 2^63 on v1.
bool parse_limit(std::string_view text, Sample& sample) {
  const auto limit = parse_count(text);
  if (limit && *limit < 0x1p62) set(sample, "memory_limit_bytes", limit);
  return limit || trim(text) == "max";
}

bool parse_memory_events(std::string_view text, Sample& sample) {
  return set(sample, "oom_kills", parse_keyed(text, {"oom_kill"})[0]);
}

Figure value_after(std::string_view line, std::string_view key) {
  const auto at = line.find(key);
  return at == std::string_view::npos ? std::nullopt : parse_count(word_at(line.substr(at + key.size()), 0));
}

// "8:0 rbytes=1 wbytes=2 ...", a line for each device that was used. It takes a copy of the text, since
// looking up a device reads another file.
void parse_io_stat(const std::string& copy, Disks* disks, Sample& sample) {
  sample.reading["storage_read_bytes"] = sample.reading["storage_write_bytes"] = std::nullopt;
  for (std::string_view text = copy; !text.empty();) {
    const auto line = take_until(text, '\n');
    // Some kernels before 5.19 put devices without counts at the start of the next one's line.
    const auto devices = line.substr(0, line.find(" rbytes="));
    if (disks != nullptr && !disks->has(devices.substr(devices.rfind(' ') + 1))) continue;
    add_to(sample.reading["storage_read_bytes"], value_after(line, " rbytes="));
    add_to(sample.reading["storage_write_bytes"], value_after(line, " wbytes="));
  }
}

// With clone_children, v1 gives each new cgroup its parent's CPUs. Slurm turns that off if it confines jobs.
bool has_inherited_cpus(const Dir& directory) {
  if (count_in(directory, "cgroup.clone_children") != 1.0) return false;
  const std::string own(directory.read("cpuset.cpus").value_or(""));
  return directory.read("../cpuset.cpus") == own;
}

template <std::size_t metric>
bool parse_plain(std::string_view text, Sample& sample) {
  return set(sample, all_metrics[metric], parse_count(text));
}

// The first line is "some avg10=0.00 avg60=0.00 avg300=0.00 total=MICROSECONDS".
template <std::size_t metric>
bool parse_pressure(std::string_view text, Sample& sample) {
  return set(sample, all_metrics[metric], ratio(value_after(take_until(text, '\n'), " total="), 1e6));
}

consteval std::size_t into(Metric metric) { return metric.index(); }

struct CounterFile {
  Hierarchy hierarchy;
  const char* name;
  Parser parse;  // Null for io.stat.
  bool in_quick_reading = true;
};

// In reading order. CPU time is first, since an ending job's files may last only 0.1 ms more. The
// high-water mark precedes memory.stat, so that any cache that raised it is seen as cache.
constexpr auto counter_files = std::to_array<CounterFile>({
    {Hierarchy::unified, "cpu.stat", parse_cpu_stat},
    {Hierarchy::unified, "memory.peak", parse_plain<into("memory_high_water_bytes")>},
    {Hierarchy::unified, "memory.stat", parse_memory_stat_v2},
    {Hierarchy::unified, "memory.events", parse_memory_events},
    {Hierarchy::unified, "memory.max", parse_limit, false},
    {Hierarchy::unified, "memory.swap.current", parse_plain<into("memory_swap_bytes")>},
    {Hierarchy::unified, "cpuset.cpus", parse_cpu_list, false},
    {Hierarchy::unified, "io.stat", nullptr},
    {Hierarchy::unified, "cpu.pressure", parse_pressure<into("cpu_stall_seconds")>},
    {Hierarchy::unified, "memory.pressure", parse_pressure<into("memory_stall_seconds")>},
    {Hierarchy::unified, "io.pressure", parse_pressure<into("io_stall_seconds")>},
    {Hierarchy::cpuacct, "cpuacct.usage", parse_cpuacct_usage},
    {Hierarchy::cpuacct, "cpuacct.stat", parse_cpuacct_stat, false},
    {Hierarchy::cpuacct, "cpuacct.usage_percpu", parse_per_core, false},
    {Hierarchy::memory, "memory.max_usage_in_bytes", parse_plain<into("memory_high_water_bytes")>},
    {Hierarchy::memory, "memory.stat", parse_memory_stat_v1},
    {Hierarchy::memory, "memory.kmem.usage_in_bytes", parse_plain<into("memory_kernel_bytes")>},
    {Hierarchy::memory, "memory.limit_in_bytes", parse_limit, false},
    {Hierarchy::cpuset, "cpuset.cpus", parse_cpu_list, false},
});

}  // namespace

void CgroupProbe::open(Hierarchy hierarchy, const Dir& directory) {
  files_.resize(counter_files.size());
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (counter_files[i].hierarchy != hierarchy || files_[i]) continue;
    if (hierarchy == Hierarchy::cpuset && has_inherited_cpus(directory)) continue;
    files_[i] = directory.file(counter_files[i].name);
    // Where the kernel has pressure accounting turned off, its files open but cannot be read.
    if (std::string_view(counter_files[i].name).ends_with(".pressure") && !files_[i].read()) files_[i] = {};
  }
}

void CgroupProbe::close(Hierarchy hierarchy) {
  for (std::size_t i = 0; i < files_.size(); ++i)
    if (counter_files[i].hierarchy == hierarchy) files_[i] = {};
}

CgroupProbe::Outcome CgroupProbe::read(Sample& sample, bool quick) const {
  Outcome outcome;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (!files_[i] || (quick && !counter_files[i].in_quick_reading)) continue;
    const auto text = files_[i].read();
    if (!text) {
      outcome.vanished = true;
    } else if (counter_files[i].parse == nullptr) {
      parse_io_stat(std::string(*text), disks_, sample);
    } else if (!counter_files[i].parse(*text, sample)) {
      outcome.malformed = counter_files[i].name;
    }
  }
  return outcome;
}

void read_local_memory(const Dir& directory, Sample& sample) {
  if (!directory) return;
  set(sample, "memory_high_water_bytes", count_in(directory, "memory.max_usage_in_bytes"));
  const auto [anonymous, file, shared, swap] =
      parse_keyed(directory.read("memory.stat").value_or(""), {"rss", "cache", "shmem", "swap"});
  set(sample, "memory_swap_bytes", swap);
  set_memory(sample, anonymous, file, shared);
}

void parse_pids(std::string_view text, std::vector<pid_t>& pids) {
  // A process of another PID namespace is listed as 0.
  while (!text.empty())
    if (const auto pid = to_number<pid_t>(trim(take_until(text, '\n'))); pid && *pid > 0)
      pids.push_back(*pid);
}

Figure parse_local_oom_kills(std::string_view text) { return parse_keyed(text, {"oom_kill"})[0]; }

bool parse_is_empty(std::string_view text) { return parse_keyed(text, {"populated"})[0] == 0.0; }

}  // namespace crossjack
