#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/net/site_key.h"
#include "base/os/cgroup_mounts.h"
#include "base/text.h"
#include "model/spool_limits.h"
#include "programs/cli/doctor/doctor.h"

namespace crossjack::doctor {

void check_cgroups(Visit& visit) {
  const auto mounts = open_cgroup_mounts(Dir(visit.root));
  const std::string controllers(mounts[Hierarchy::unified].read("cgroup.controllers").value_or(""));
  const bool is_v1 = mounts[Hierarchy::cpuacct] || mounts[Hierarchy::memory];
  if (!is_v1 && !mounts[Hierarchy::unified])
    return visit.broken("cgroups", "no cgroup file system is mounted",
                        "mount cgroup2 on /sys/fs/cgroup; in a container, pass the host's in");
  if (is_v1 ? !mounts[Hierarchy::memory] : controllers.find("memory") == std::string::npos)
    return visit.broken("cgroups", "the memory controller is off",
                        "boot with cgroup_enable=memory, and without cgroup_disable=memory");
  if (is_v1 && !mounts[Hierarchy::cpuacct])
    return visit.broken("cgroups", "the cpuacct controller is not mounted",
                        "mount it on /sys/fs/cgroup/cpuacct");
  visit.good("cgroups", fmt::format("this host has {}, with CPU and memory accounting", is_v1 ? "v1" : "v2"));
}

void check_key_file(Visit& visit) {
  const std::string& path = visit.settings.text("agent.key_file");
  struct stat status {};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  const bool runs_a_daemon = ::access(visit.settings.text("agent.state").c_str(), F_OK) == 0 ||
                             ::access(visit.settings.text("server.data").c_str(), F_OK) == 0;
  if (!exists && (errno == EACCES || !runs_a_daemon))
    return visit.skipped("key",
                         fmt::format("there is no {} to see, and only nodes and the server need it", path));
  if (exists && (status.st_mode & (S_IROTH | S_IWOTH)) != 0)
    return visit.broken(
        "key", fmt::format("anyone can read {}, and so forge reports", path),
        fmt::format(
            "run `chmod o-rwx {}`; if users may have read it, rotate it as the manual's admins/site-key.md shows",
            path));
  if (exists && ::access(path.c_str(), R_OK) != 0)
    return visit.skipped("key", "it is private; run this as root to check it");
  const std::string& for_pseudonyms = visit.settings.text("export.pseudonym_key_file");
  if (std::error_code ignored; std::filesystem::equivalent(path, for_pseudonyms, ignored))
    visit.broken("pseudonyms", "they are made with the site key, so a new one would change them all",
                 "copy the key to a file of its own, and name that as export.pseudonym_key_file");
  try {
    SiteKey::load(path);
    visit.good("key", fmt::format("{} is private and long enough", path));
  } catch (const Error& error) {
    visit.failed("key", error.what(), "check the file");
  }
}

void check_spool(Visit& visit) {
  const std::string path = visit.settings.text("agent.state") + "/spool";
  const Dir spool(path);
  if (!spool) return;
  std::size_t jobs = 0;
  std::size_t bytes = 0;
  std::size_t damaged = 0;
  for (const auto& file : spool.entries()) {
    const auto status = spool.status(file.name);
    if (file.name.ends_with(".bad")) ++damaged;
    if (!status || !file.name.ends_with(".usage")) continue;
    ++jobs;
    bytes += room_in_spool(static_cast<std::size_t>(status->st_size));
  }
  if (is_spool_filling(bytes)) {
    visit.broken(
        "spool",
        fmt::format("{} finished jobs fill {:.0f}% of {}, and the oldest are dropped when it is full", jobs,
                    100 * static_cast<double>(bytes) / largest_spool, path),
        "let the agent reach a server that can store them; its log says why it cannot");
  } else {
    visit.good("spool", fmt::format("finished jobs that wait for the server: {}", jobs));
  }
  if (damaged > 0)
    visit.broken("spool", fmt::format("damaged files that the agent has set aside: {}", damaged),
                 fmt::format("check this node's disk, and remove {}/*.bad", path));
}

}  // namespace crossjack::doctor
