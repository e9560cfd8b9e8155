#pragma once

#include <string>
#include <vector>

#include "analysis/findings/rule.h"

// From needs to the lines of a batch script.

namespace crossjack::findings {

// Rounded up to a figure that a person would write.
Bytes round_up_memory(Bytes bytes);
Seconds round_up_time(Seconds duration);

std::string memory_line(Bytes per_node);  // "#SBATCH --mem=400M"
std::string time_line(Seconds limit);     // "#SBATCH --time=01:30:00"

// The most that any of the job's nodes was given, which is what --mem asks for.
Figure memory_per_node(const Report& job);

// What the fullest node needs, with headroom.
Figure memory_needed(const Report& job, const Limits& limits);

// The CPUs that the user is answerable for. Slurm rounds a request up to whole cores, and the other
// threads of those cores are not the user's doing.
Figure cpus_asked_for(const Report& job);

// How many CPUs the job could have kept busy on average: those that it did, or more if threads queued.
Figure cpu_demand(const Report& job);

struct CpuRequest {
  double cpus;
  std::vector<std::string> lines;
};

// About `wanted` CPUs, in the job's own tasks; nothing if that is no fewer than it had. Where memory comes
// with each CPU, fewer would also bring less of it, so a --mem line is added if the job could then run out.
std::optional<CpuRequest> fewer_cpus(const Report& job, double wanted, const Limits& limits);

}  // namespace crossjack::findings
