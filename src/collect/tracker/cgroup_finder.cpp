#include "collect/tracker/cgroup_finder.h"

#include <algorithm>

namespace crossjack {

bool CgroupFinder::add_if_root(Hierarchy hierarchy, const std::string& parent, const std::string& name) {
  bool is_own = false;
  for (const auto& locator : locators_)
    if (auto root = locator->root_at(mounts_, hierarchy, parent, name)) {
      is_own = is_own || root->kind != CgroupKind::container;
      roots_.emplace_back(locator.get(), std::move(*root));
    }
  return is_own;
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
  // A scheduler may mount the controllers after we have started, as Slurm does with CgroupAutomount.
  if (roots_.empty()) mounts_ = open_cgroup_mounts(root_);
  roots_.clear();
  for (const Hierarchy hierarchy : {Hierarchy::cpuacct, Hierarchy::memory})
    for (const auto& entry : visit(above_roots_, hierarchy, ".").subdirectories())
      add_if_root(hierarchy, "", entry.name);
  const Dir& top = visit(above_roots_, Hierarchy::unified, ".");
  if (const auto status = top.status()) find_v2_roots(top, "", 1, status->st_uid);
  forget_unvisited(above_roots_);
}

void CgroupFinder::find_v2_roots(const Dir& directory, const std::string& path, int depth, uid_t owner) {
  constexpr int deepest_root = 7;  // A scheduler in a Kubernetes pod needs six.
  for (const auto& entry : directory.subdirectories()) {
    // In a subtree that was handed to a user, that user could make up any job.
    const auto status = directory.status(entry.name);
    if (!status || (status->st_uid != owner && status->st_uid != 0)) continue;
    if (add_if_root(Hierarchy::unified, path, entry.name)) continue;
    const std::string below = path + entry.name;
    if (depth == 1 && entry.name.ends_with(".slice")) {
      find_v2_roots(visit(above_roots_, Hierarchy::unified, below), below + "/", depth + 1, owner);
    } else if (depth < deepest_root && status->st_nlink != 2) {  // Two links: no subdirectory.
      find_v2_roots(directory.subdirectory(entry.name), below + "/", depth + 1, owner);
    }
  }
}

std::vector<JobPlace> CgroupFinder::find_jobs() {
  std::map<std::string, JobPlace> by_path;
  // The roots of cpuacct come before those of memory, so cpuacct anchors every job that it has.
  for (const auto& [locator, root] : roots_) {
    const bool is_partial = root.hierarchy == Hierarchy::memory && locator->uses_cpuacct(mounts_, root);
    const auto list = [this, hierarchy = root.hierarchy](const std::string& path) {
      return visit(above_jobs_, hierarchy, path).subdirectories();
    };
    for (const JobCgroup& job : locator->jobs_in(root, list))
      by_path.try_emplace(job.path, JobPlace{job, locator, root.hierarchy, root.node, root.kind, is_partial});
  }
  forget_unvisited(above_jobs_);
  std::vector<JobPlace> jobs;
  jobs.reserve(by_path.size());
  for (auto& [path, job] : by_path) jobs.push_back(std::move(job));
  return jobs;
}

CgroupFinder::News CgroupFinder::interpret(const KernelEvents::Event& event) const {
  using Change = KernelEvents::Change;
  const auto is_its_parent = [&](const auto& entry) { return entry.second.watch.id() == event.watch; };
  const auto may_have_made_root = [&](const WatchedByPath::value_type& entry) {
    if (!is_its_parent(entry)) return false;
    const std::string parent = entry.first.second == "." ? "" : entry.first.second + "/";
    return event.name.ends_with(".slice") || std::ranges::any_of(locators_, [&](const auto& locator) {
             return locator->root_at(mounts_, entry.first.first, parent, std::string(event.name)).has_value();
           });
  };
  if (event.change == Change::modified) return News::none;
  if (event.change == Change::created && std::ranges::any_of(above_roots_, may_have_made_root))
    return News::root_made;
  if (std::ranges::none_of(above_jobs_, is_its_parent)) return News::none;
  return event.change == Change::created ? News::job_made : News::job_removed;
}

std::vector<std::string> CgroupFinder::node_names() const {
  std::vector<std::string> names;
  for (const auto& [locator, root] : roots_)
    if (!root.node.empty() && std::ranges::count(names, root.node) == 0) names.push_back(root.node);
  return names;
}

}  // namespace crossjack
