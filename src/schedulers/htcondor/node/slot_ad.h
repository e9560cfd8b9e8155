#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace crossjack {

// An HTCondor slot and the job in it.
struct SlotJob {
  std::string slot;  // "slot1_3@node1"
  std::string schedd;
  std::string id;  // "12.0". Empty if the slot is idle, or if its ad makes no sense.
  Figure cpus;
  Figure memory_bytes;
  Figure gpus;
  std::string assigned_gpus;    // Their names, with commas between.
  bool checkpoints = false;     // The starter may run its program again and again. Only the job's ad tells.
  Figure checkpoint_exit_code;  // It does so when the program ends with this code, or by this signal.
  Figure checkpoint_signal;
  bool interactive = false;
};

inline constexpr const char* slot_attributes =
    "Name,JobId,RemoteScheddName,GlobalJobId,Cpus,Memory,GPUs,AssignedGPUs";

// From lines of "Name = value". Of an attribute that comes twice, the first counts.
SlotJob parse_slot_ad(std::string_view ad);

// The slots with a job, among ads with empty lines between them.
std::vector<SlotJob> parse_busy_slots(std::string_view ads);

// Whether a cgroup has the name that HTCondor gives to that slot's.
bool is_cgroup_of_slot(std::string_view directory, std::string_view slot);

struct DockerJob {
  std::string id;
  std::string slot;  // Without "@node1". It may be empty where there is only one.
  int starter = 0;
};

// From a container's name, such as "/HTCJob8_0_slot1_5_PID182".
std::optional<DockerJob> parse_container_name(std::string_view name);

}  // namespace crossjack
