#include "schedulers/htcondor/node/locator.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "schedulers/htcondor/node/starter.h"

namespace crossjack {
namespace {

// Empty unless the name is "ID" or "docker-ID.scope".
std::string_view container_of_directory(std::string_view name) {
  constexpr std::size_t length = 64;
  auto rest = after_prefix(name, "docker-").value_or(name);
  const auto id = take_until(rest, '.');
  return id.size() == length && id.find_first_not_of("0123456789abcdef") == std::string_view::npos ? id : "";
}

}  // namespace

std::optional<JobRoot> HtcondorLocator::root_at(const CgroupMounts& mounts, Hierarchy hierarchy,
                                                const std::string& parent, const std::string& name) const {
  // Beside v1's controllers, the unified tree has Docker's names too, but none of its counters.
  const bool is_beside_v1 =
      hierarchy == Hierarchy::unified && (mounts[Hierarchy::cpuacct] || mounts[Hierarchy::memory]);
  if (name == base_cgroup_ && (!is_beside_v1 || mounts[hierarchy].status(parent + "cgroup.controllers")))
    return JobRoot{hierarchy, parent + name, "", CgroupKind::slot};
  if (startd_.is_installed() && !is_beside_v1 && parent.empty() &&
      (name == "docker" || name == "system.slice"))
    return JobRoot{hierarchy, name, "", CgroupKind::container};
  return std::nullopt;
}

std::vector<JobCgroup> HtcondorLocator::jobs_in(const JobRoot& root, const ListCgroups& list) const {
  std::vector<JobCgroup> jobs;
  for (const Dir::Entry& entry : list(root.path)) {
    const std::string name(root.kind == CgroupKind::slot ? entry.name : container_of_directory(entry.name));
    // From HTCondor 24.8, condor_ssh_to_job makes SLOT/sshd.slice beside the job's SLOT.slice, and leaves
    // SLOT.
    const bool is_for_logins =
        root.hierarchy == Hierarchy::unified && name.starts_with('_') && !name.ends_with(".slice");
    if (!name.empty() && !is_for_logins) jobs.push_back({root.path + "/" + entry.name, name});
  }
  return jobs;
}

void HtcondorLocator::answer(SlotQuery& query, const std::vector<SlotJob>& slots) {
  std::optional<DockerJob> container;
  if (query.kind == CgroupKind::container) {
    container = parse_container_name(startd_.container_name(query.name));
    query.is_stranger = !container;
    if (!container) return;
    query.supervisor = container->starter;
  }
  const auto slot = std::ranges::find_if(slots, [&](const SlotJob& each) {
    if (!container) return is_cgroup_of_slot(query.name, each.slot);
    return each.id == container->id &&
           (container->slot.empty() || each.slot.substr(0, each.slot.find('@')) == container->slot);
  });
  if (slot != slots.end())
    query.job = {slot->schedd, slot->id, slot->cpus, slot->memory_bytes, slot->gpus, slot->assigned_gpus};
}

std::string HtcondorLocator::identify(std::span<SlotQuery> queries) {
  std::string warning;
  const auto note_failure_of = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception& error) {
      warning =
          fmt::format("HTCondor's jobs are not reported, since their names are unknown: {}", error.what());
    }
  };
  std::vector<SlotJob> slots;
  note_failure_of([&] { slots = startd_.busy_slots(); });
  for (SlotQuery& query : queries) note_failure_of([&] { answer(query, slots); });
  return warning;
}

std::optional<Supervisor> HtcondorLocator::supervisor_at(const Dir& proc, pid_t pid) const {
  return starter_at(proc, pid);
}

}  // namespace crossjack
