#include "collect/gpu/gpu_claims.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "collect/gpu/device_access.h"

namespace crossjack {
namespace {

struct DeviceCgroup {
  Dir directory;           // One that a process can join, and that has the job's rules but no step's.
  bool is_set_up = false;  // The scheduler has applied those rules.
};

// The step's daemon makes the cgroups, runs the site's scripts and plugins in them, and only then applies
// the device rules. After that it joins the step's cgroup on v1, and starts tasks in the tasks' group on v2.
DeviceCgroup device_cgroup_of(const Claimant& job, const Dir& root) {
  const StepLayout& names = *job.step_layout;
  Dir top = root.subdirectory((job.unified ? "sys/fs/cgroup/" : "sys/fs/cgroup/devices/") + job.cgroup);
  DeviceCgroup found{.is_set_up = job.has_ended_step};
  for (const Dir::Entry& step : top.subdirectories()) {
    if (!step.name.starts_with(names.step_prefix)) continue;
    found.is_set_up |= job.unified ? top.read(step.name + "/" + names.tasks_group + "/cgroup.events")
                                         .value_or("")
                                         .starts_with("populated 1")
                                   : !top.read(step.name + "/cgroup.procs").value_or("").empty();
    // On v2, processes live only in leaves.
    if (job.unified && !found.directory)
      found.directory = top.subdirectory(step.name + "/" + names.daemon_group);
  }
  // On v1 the rules are written one by one, so no answer counts before the last.
  if (!job.unified && found.is_set_up) found.directory = std::move(top);
  return found;
}

std::optional<GpuClaim> claim_by_cgroup(const Claimant& job, const std::vector<GpuReading>& gpus,
                                        const GpuLayout& layout, const Dir& root,
                                        const std::string& root_path) {
  const auto listed = scheduled_gpus(gpus, layout);
  std::vector<std::string> paths;
  for (const GpuReading* gpu : listed) {
    if (gpu->device.empty()) return std::nullopt;
    paths.push_back(layout.files.empty() ? fmt::format("{}/dev/{}", root_path, gpu->device)
                                         : scheduled_file(*gpu, layout));
  }
  const DeviceCgroup cgroup = device_cgroup_of(job, root);
  const auto open = listed.empty() ? std::nullopt : devices_open_to(cgroup.directory, paths);
  if (!open) return std::nullopt;
  GpuClaim claim{evidence::cgroup};
  for (std::size_t i = 0; i < listed.size(); ++i)
    if ((*open)[i]) claim.uuids.push_back(listed[i]->gpu.uuid);
  if (claim.uuids.size() < listed.size()) return claim;
  // Jobs with shards of a node's only card all have it.
  claim.is_all_cards = listed.size() > 1 || !layout.shares_cards;
  return cgroup.is_set_up ? std::optional(claim) : std::nullopt;
}

// Only a plain file of root's, or of our own, is believed.
std::optional<std::string> trusted_text(const Dir& directory, const std::string& name) {
  constexpr off_t longest = 16384;
  const auto status = directory.status(name);
  if (!status || !S_ISREG(status->st_mode) || (status->st_uid != 0 && status->st_uid != ::geteuid()) ||
      (status->st_mode & S_IWOTH) != 0 || status->st_size > longest)
    return std::nullopt;
  return std::string(directory.read(name).value_or(""));
}

// Each line is the same list in another spelling.
std::optional<GpuClaim> claim_by_prolog(const Claimant& job, const std::vector<GpuReading>& gpus,
                                        const GpuLayout& layout, const std::string& directory) {
  const auto text = trusted_text(Dir(directory), job.raw_id);
  if (text && trim(*text).empty()) return GpuClaim{evidence::prolog};
  if (text)
    for (const auto line : split(*text, '\n'))
      if (auto uuids = gpus_named(line, gpus, layout); uuids && !uuids->empty())
        return GpuClaim{evidence::prolog, std::move(*uuids)};
  return std::nullopt;
}

// It has a file for each GPU, by number and mostly also by UUID, that holds "JOB UID". A card that jobs
// share names only the last of them, so finding none proves nothing.
std::optional<GpuClaim> claim_by_jobstats(const Claimant& job, const std::vector<GpuReading>& gpus,
                                          const GpuLayout& layout, const std::string& path) {
  const Dir directory(path);
  std::vector<std::string> numbers;
  std::vector<std::string> uuids;
  for (const Dir::Entry& entry : directory.entries())
    if (word_at(trusted_text(directory, entry.name).value_or(""), 0) == job.raw_id)
      (all_digits(entry.name) ? numbers : uuids).push_back(entry.name);
  // Its prolog asks nvidia-smi for each number's UUID, so the UUIDs tell more only if gres.conf is unknown.
  const bool by_uuid = numbers.empty() || (!layout.is_known && !uuids.empty());
  auto named = gpus_named(join(by_uuid ? uuids : numbers, ","), gpus, layout);
  if (!named || named->empty()) return std::nullopt;
  return GpuClaim{evidence::jobstats, std::move(*named)};
}

// Names such as "CUDA0" count in CUDA's order, which is not the driver's, so they fit no card.
std::optional<GpuClaim> claim_by_slot(std::string_view assigned, const std::vector<GpuReading>& gpus) {
  const bool by_uuid = std::ranges::all_of(split(assigned, ','), [](std::string_view name) {
    return trim(name).empty() || trim(name).starts_with("GPU-") || trim(name).starts_with("MIG-");
  });
  auto uuids = by_uuid ? gpus_named(assigned, gpus, {}) : std::nullopt;
  return uuids ? std::optional(GpuClaim{evidence::slot, std::move(*uuids)}) : std::nullopt;
}

}  // namespace

std::optional<GpuClaim> find_claim(const Claimant& job, const std::vector<GpuReading>& gpus,
                                   const GpuOptions& options, const GpuLayout& layout, const Dir& root,
                                   const std::string& root_path) {
  if (job.assigned_gpus) return claim_by_slot(*job.assigned_gpus, gpus);
  std::optional<GpuClaim> claim;
  if (options.ask_cgroups && job.ask_cgroup && job.step_layout != nullptr && layout.confines_jobs)
    claim = claim_by_cgroup(job, gpus, layout, root, root_path);
  if (job.raw_id.empty()) return claim;
  if (!claim) claim = claim_by_prolog(job, gpus, layout, options.directory);
  if (!claim) claim = claim_by_jobstats(job, gpus, layout, options.jobstats_directory);
  return claim;
}

}  // namespace crossjack
