#include "collect/tracker/cgroup_finder.h"

#include <algorithm>

#include "base/os/log.h"
#include "base/text.h"
#include "model/job_id.h"

namespace crossjack {
namespace {

constexpr std::string_view scope_name = "slurmstepd.scope";
constexpr int deepest_scope = 7;  // slurmd in a Kubernetes pod needs six.

// The node in "slurm_NODE", empty for "slurm", and nothing for any other name.
std::optional<std::string_view> node_of_v1_root(std::string_view name) {
  return name == "slurm" ? "" : after_prefix(name, "slurm_");
}

std::optional<std::string_view> node_of_scope(std::string_view name) {
  if (name == scope_name) return "";
  if (!name.ends_with(scope_name)) return std::nullopt;
  name.remove_suffix(scope_name.size());
  if (!name.ends_with('_')) return std::nullopt;
  return name.substr(0, name.size() - 1);
}

void warn_of(const std::string& path, const std::string& name) {
  // These two hold Slurm's own daemons.
  if (name != "system" && name != "slurmd")
    log_sparingly("the cgroup {}/{} is not named like a job, and is not measured", path, name);
}

std::optional<std::string_view> job_of_directory(std::string_view name) {
  if (const auto id = after_prefix(name, "job_"); id && all_digits(*id)) return id;
  if (is_sluid(name)) return name;
  return std::nullopt;
}

// Empty unless the name is "ID" or "docker-ID.scope".
std::string_view container_of_directory(std::string_view name) {
  constexpr std::size_t length = 64;
  auto rest = after_prefix(name, "docker-").value_or(name);
  const auto id = take_until(rest, '.');
  return id.size() == length && id.find_first_not_of("0123456789abcdef") == std::string_view::npos ? id : "";
}

}  // namespace

void CgroupFinder::add_if_slot_root(Hierarchy hierarchy, const std::string& above, const std::string& name) {
  if (name == slot_base_) roots_.push_back({hierarchy, above + name, "", JobKind::slot});
  if (with_containers_ && above.empty() && (name == "docker" || name == "system.slice"))
    roots_.push_back({hierarchy, name, "", JobKind::container});
}

const Dir& CgroupFinder::visit(WatchedByPath& watched, Hierarchy hierarchy, const std::string& path) const {
  Watched& entry = watched[{hierarchy, path}];
  const auto status = mounts_[hierarchy].status(path);
  if (!status || status->st_ino != entry.inode) {
    entry = {};
    entry.directory = mounts_[hierarchy].subdirectory(path);
    if (const auto opened = entry.directory.status()) entry.inode = opened->st_ino;
    entry.watch = events_.watch(entry.directory);
  }
  entry.visited = true;
  return entry.directory;
}

void CgroupFinder::forget_unvisited(WatchedByPath& watched) {
  std::erase_if(watched, [](const auto& entry) { return !entry.second.visited; });
  for (auto& [path, entry] : watched) entry.visited = false;
}

void CgroupFinder::find_roots() {
  // With CgroupAutomount, Slurm mounts the controllers itself, maybe after we have started.
  if (roots_.empty()) mounts_ = open_cgroup_mounts(root_);
  roots_.clear();
  for (const Hierarchy hierarchy : {Hierarchy::cpuacct, Hierarchy::memory})
    for (const auto& entry : visit(above_roots_, hierarchy, ".").subdirectories()) {
      if (const auto node = node_of_v1_root(entry.name))
        roots_.push_back({hierarchy, entry.name, std::string(*node)});
      add_if_slot_root(hierarchy, "", entry.name);
    }
  const Dir& top = visit(above_roots_, Hierarchy::unified, ".");
  if (const auto status = top.status()) find_scopes(top, "", 1, status->st_uid);
  forget_unvisited(above_roots_);
}

void CgroupFinder::find_scopes(const Dir& directory, const std::string& path, int depth, uid_t owner) {
  for (const auto& entry : directory.subdirectories()) {
    // In a subtree that was handed to a user, that user could make up any job.
    const auto status = directory.status(entry.name);
    if (!status || (status->st_uid != owner && status->st_uid != 0)) continue;
    const std::string below = path + entry.name;
    // Beside v1's controllers, the unified tree has Docker's names too, but none of its counters.
    const bool is_hybrid = mounts_[Hierarchy::cpuacct] || mounts_[Hierarchy::memory];
    if (!is_hybrid || (entry.name == slot_base_ && directory.status("cgroup.controllers")))
      add_if_slot_root(Hierarchy::unified, path, entry.name);
    if (entry.name == slot_base_) continue;
    if (const auto node = node_of_scope(entry.name)) {
      roots_.push_back({Hierarchy::unified, below, std::string(*node)});
    } else if (depth == 1 && entry.name.ends_with(".slice")) {
      find_scopes(visit(above_roots_, Hierarchy::unified, below), below + "/", depth + 1, owner);
    } else if (depth < deepest_scope && status->st_nlink != 2) {  // Two links: no subdirectory.
      find_scopes(directory.subdirectory(entry.name), below + "/", depth + 1, owner);
    }
  }
}

std::vector<JobPlace> CgroupFinder::find_jobs() {
  std::map<std::string, JobPlace> by_path;
  for (const Root& root : roots_) {
    if (root.kind != JobKind::slurm) {
      find_slots(root, by_path);
    } else if (root.hierarchy == Hierarchy::unified) {
      find_v2_jobs(root, by_path);
    } else {
      find_v1_jobs(root, by_path);
    }
  }
  forget_unvisited(above_jobs_);
  std::vector<JobPlace> jobs;
  jobs.reserve(by_path.size());
  for (auto& [path, job] : by_path) jobs.push_back(std::move(job));
  return jobs;
}

void CgroupFinder::find_v1_jobs(const Root& root, std::map<std::string, JobPlace>& jobs) {
  const bool partial = root.hierarchy == Hierarchy::memory && mounts_[Hierarchy::cpuacct].status(root.path);
  for (const auto& user : visit(above_jobs_, root.hierarchy, root.path).subdirectories()) {
    const auto uid = to_number<std::uint32_t>(after_prefix(user.name, "uid_").value_or(""));
    if (!uid) {
      warn_of(root.path, user.name);
      continue;
    }
    const std::string user_path = root.path + "/" + user.name;
    for (const auto& entry : visit(above_jobs_, root.hierarchy, user_path).subdirectories()) {
      const std::string path = fmt::format("{}/{}", user_path, entry.name);
      // The roots of cpuacct come first, so that it anchors every job that it has.
      if (const auto job = job_of_directory(entry.name)) {
        jobs.try_emplace(path, JobPlace{root.hierarchy, path, root.node, std::string(*job), uid, partial});
      } else {
        warn_of(user_path, entry.name);
      }
    }
  }
}

void CgroupFinder::find_v2_jobs(const Root& root, std::map<std::string, JobPlace>& jobs) {
  for (const auto& entry : visit(above_jobs_, root.hierarchy, root.path).subdirectories()) {
    const std::string path = root.path + "/" + entry.name;
    if (const auto job = job_of_directory(entry.name)) {
      jobs.try_emplace(path,
                       JobPlace{root.hierarchy, path, root.node, std::string(*job), std::nullopt, false});
    } else {
      warn_of(root.path, entry.name);
    }
  }
}

void CgroupFinder::find_slots(const Root& root, std::map<std::string, JobPlace>& jobs) {
  const bool partial = root.hierarchy == Hierarchy::memory && mounts_[Hierarchy::cpuacct];
  for (const auto& entry : visit(above_jobs_, root.hierarchy, root.path).subdirectories()) {
    const std::string name(root.kind == JobKind::slot ? entry.name : container_of_directory(entry.name));
    // From HTCondor 24.8, condor_ssh_to_job makes SLOT/sshd.slice beside the job's SLOT.slice, and leaves
    // SLOT.
    const bool is_for_logins =
        root.hierarchy == Hierarchy::unified && name.starts_with('_') && !name.ends_with(".slice");
    if (name.empty() || is_for_logins) continue;
    const std::string path = root.path + "/" + entry.name;
    jobs.try_emplace(path, JobPlace{root.hierarchy, path, "", name, std::nullopt, partial, root.kind});
  }
}

CgroupFinder::News CgroupFinder::interpret(const KernelEvents::Event& event) const {
  using Change = KernelEvents::Change;
  const auto is_among = [&](const WatchedByPath& watched) {
    return std::ranges::any_of(watched,
                               [&](const auto& entry) { return entry.second.watch.id() == event.watch; });
  };
  if (event.change == Change::modified) return News::none;
  const bool may_be_root = node_of_v1_root(event.name) || node_of_scope(event.name) ||
                           event.name.ends_with(".slice") || event.name == slot_base_ ||
                           event.name == "docker";
  if (event.change == Change::created && may_be_root && is_among(above_roots_)) return News::root_made;
  if (!is_among(above_jobs_)) return News::none;
  return event.change == Change::created ? News::job_made : News::job_removed;
}

std::vector<std::string> CgroupFinder::node_names() const {
  std::vector<std::string> names;
  for (const Root& root : roots_)
    if (!root.node.empty() && std::ranges::count(names, root.node) == 0) names.push_back(root.node);
  return names;
}

}  // namespace crossjack
