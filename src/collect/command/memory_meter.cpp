#include "collect/command/memory_meter.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/os/clock.h"

namespace crossjack {
namespace {

constexpr Seconds longest_walk = 0.5;
constexpr double negligible_share = 0.02;
constexpr std::uint64_t negligible_faults = 8;

std::optional<ProcessMemory> memory_of_process(const Dir& proc, pid_t pid) {
  return parse_process_memory(proc.read(fmt::format("{}/status", pid)).value_or(""));
}

}  // namespace

bool MemoryMeter::read_changed(const Dir& proc, const ProcessSet& processes, std::vector<Spike>& spikes) {
  bool changed = std::erase_if(seen_, [&](const auto& entry) {
                   return !processes.processes().contains(entry.first);
                 }) > 0;
  for (const auto& [pid, process] : processes.processes()) {
    Seen& seen = seen_[pid];
    // Memory cannot grow without page faults. A few that leave its size as it was can wait for more.
    if (process.stat.page_faults - seen.page_faults < negligible_faults &&
        seen.resident_bytes == process.stat.resident_bytes)
      continue;
    changed = true;
    const auto memory = memory_of_process(proc, pid).value_or(ProcessMemory{});
    const Bytes most_mapped = std::max(seen.most_mapped, memory.mapped);
    const Bytes highest = memory.high_water - most_mapped;
    if (memory.high_water > seen.memory.high_water && highest > std::max(memory.used, seen.memory.used))
      spikes.push_back({highest, seen.memory.used, memory.used});
    most_mapped_ = std::max(most_mapped_, most_mapped);
    seen = {memory, most_mapped, process.stat.page_faults, process.stat.resident_bytes};
  }
  return changed;
}

MemoryMeter::Total MemoryMeter::walk(const Dir& proc, Timestamp now) {
  const Seconds began = uptime();
  std::map<pid_t, Bytes> shares;
  Bytes in_full = 0;
  Bytes largest = 0;
  Bytes all = 0;
  for (const auto& [pid, seen] : seen_) {
    const Bytes used = seen.memory.used;
    if (used == 0) continue;
    largest = std::max(largest, used);
    all += used;
    const bool may_walk = seen.resident_bytes < largest_to_walk && uptime() - began < longest_walk;
    const auto text = may_walk ? proc.read(fmt::format("{}/smaps_rollup", pid)) : std::nullopt;
    if (const Figure share = parse_proportional_memory(text.value_or(""))) {
      shares[pid] = *share;
    } else if (!may_walk || memory_of_process(proc, pid)) {
      in_full += used;  // Unless it has just ended, and left its pages to the others.
    }
  }
  // Pages that a process has given up meanwhile were counted again in the shares of those that were read
  // later.
  Bytes divided = 0;
  for (const auto& [pid, share] : shares) {
    const Bytes given_up =
        seen_[pid].memory.used - memory_of_process(proc, pid).value_or(ProcessMemory{}).used;
    divided += share - std::clamp(given_up, 0.0, share);
  }
  budget_.spend(uptime() - began, now);
  const Bytes used = divided + in_full;
  // No more can be counted twice than what went in full, nor than what the others hold beside the largest.
  return {used, std::min(in_full, all - largest) > negligible_share * used};
}

void MemoryMeter::raise_peak(Total candidate) {
  if (peak_ && candidate.used <= *peak_) return;
  peak_ = candidate.used;
  peak_is_upper_estimate_ = candidate.upper_estimate;
}

void MemoryMeter::measure(const Dir& proc, const ProcessSet& processes, Timestamp now, Reading& reading) {
  std::vector<Spike> spikes;
  if (read_changed(proc, processes, spikes)) total_is_current_ = false;
  Bytes resident = 0;
  Bytes largest = 0;
  Bytes swapped = 0;
  for (const auto& [pid, seen] : seen_) {
    resident += seen.memory.used;
    largest = std::max(largest, seen.memory.used);
    swapped += seen.memory.swapped;
  }

  const Total before = total_;
  if (resident - largest <= negligible_share * resident) {
    total_ = {resident, false};  // One process has nearly all of it, so there is little to share.
    total_is_current_ = true;
  } else if (!total_is_current_ &&
             (now >= budget_.available_at() || resident > 1.05 * most_resident_walked_)) {
    total_ = walk(proc, now);
    total_is_current_ = true;
    most_resident_walked_ = std::max(most_resident_walked_, resident);
  }

  if (total_is_current_) {
    reading["memory_used_bytes"] = total_.used;
    raise_peak(total_);
  }
  for (const Spike& spike : spikes) {
    const Bytes others = std::max(0.0, std::min(before.used - spike.before, total_.used - spike.after));
    raise_peak({others + spike.used, others > 0 && total_.upper_estimate});
  }
  reading["memory_swap_bytes"] = swapped;
  reading["memory_peak_bytes"] = peak_;
}

void MemoryMeter::note_high_water(Bytes resident) {
  raise_peak({std::max(0.0, resident - most_mapped_), false});
}

}  // namespace crossjack
