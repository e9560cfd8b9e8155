#pragma once

#include <string_view>

#include "model/units.h"

// The values in sacct's columns. Anything that is not a value ("", "Unknown", "UNLIMITED") is unknown.

namespace crossjack::slurm {

// "[DD-[HH:]]MM:SS[.mmm]"
Figure parse_duration(std::string_view text);

// One entry of a list such as "cpu=2,mem=256M"; empty if it is not there.
std::string_view tres_entry(std::string_view tres, std::string_view name);

// GPUs may be listed in total, by type, or both ways. Unknown if the list is empty.
Figure count_gpus(std::string_view tres);

// ReqMem over all nodes. Before Slurm 21.08 it ends in "c" for each CPU or "n" for each node.
Figure parse_requested_memory(std::string_view text, Figure cpus, Figure nodes);

}  // namespace crossjack::slurm
