#include "schedulers/slurm/node/gres.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/hostlist.h"
#include "base/os/dir.h"
#include "base/text.h"
#include "schedulers/slurm/node/conf.h"

namespace crossjack::slurm {

namespace {

// Slurm sorts the GPUs that it detects by their files' names and then, if its plugin gives them links, by
// their place on the bus. It leaves those that it does not detect as gres.conf lists them, but grouped by
// the order of their types in slurm.conf.
GpuLayout::Order order_of_numbers(const std::string& detection, std::size_t types) {
  using Order = GpuLayout::Order;
  if (detection == "off") return types > 1 ? Order::unknown : Order::as_listed;
  if (detection == "nvidia") return Order::file_names;
  return detection == "full" ? Order::driver_or_file_names : Order::driver;
}

}  // namespace

GpuLayout parse_gres_conf(std::string_view text, std::string_view node, bool confines,
                          const std::string& directory) {
  GpuLayout layout;
  std::map<bool, std::string> detection;  // By whether it is for this node in particular.
  Conf conf;
  conf.read(text, directory);
  std::size_t named = 0;
  std::set<std::string> types;
  for (const Keys& keys : conf.lines()) {
    const auto expanded = [&](std::string_view key) {
      return Conf::expand(value_of(keys, key), named).value_or(std::vector<std::string>());
    };
    const bool names_nodes = keys.contains("nodename");
    const bool is_gpu = to_lower(value_of(keys, "name")) == "gpu";
    if (!is_gpu && !keys.contains("autodetect")) continue;
    if (names_nodes && std::ranges::count(expanded("nodename"), short_host_name(node), short_host_name) == 0)
      continue;
    if (keys.contains("autodetect")) detection[names_nodes] = to_lower(keys.at("autodetect"));
    if (!is_gpu) continue;
    types.insert(to_lower(value_of(keys, "type")));
    std::ranges::move(expanded("file"), std::back_inserter(layout.files));
    // One GPU with several files: a MIG slice after its card's, or a render node beside its "card".
    const auto several = expanded("multiplefiles");
    const auto own = std::ranges::find_if(several, [](const std::string& file) {
      return file.find("nvidia-cap") != std::string::npos || file.find("renderD") != std::string::npos;
    });
    if (own != several.end()) layout.files.push_back(*own);
  }
  const std::string plugin = detection.empty() ? "off" : detection.rbegin()->second;
  layout.is_known = plugin != "off" || !layout.files.empty();
  layout.confines_jobs = confines && layout.is_known;
  if (layout.is_known)
    layout.order = confines ? order_of_numbers(plugin, types.size()) : GpuLayout::Order::cuda;
  if (plugin != "off" && plugin != "full") layout.amd = plugin == "rsmi" || plugin == "amdsmi";
  return layout;
}

GpuLayout local_gpu_layout(const std::string& node) {
  const Conf conf = Conf::local();
  const Dir directory(conf.directory());
  Conf cgroups;
  cgroups.read(std::string(directory.read("cgroup.conf").value_or("")), conf.directory());
  const bool confines = std::ranges::count(std::array{"yes", "true", "up", "1"},
                                           to_lower(cgroups.value("ConstrainDevices"))) > 0 &&
                        conf.value("TaskPlugin").find("cgroup") != std::string::npos &&
                        conf.value("GresTypes").find("gpu") != std::string::npos;
  GpuLayout layout = parse_gres_conf(std::string(directory.read("gres.conf").value_or("")), node, confines,
                                     conf.directory());
  layout.count = conf.node_sizes()[node].gpus;
  for (const char* kind : {"shard", "mps"})
    layout.shares_cards |= conf.value("GresTypes").find(kind) != std::string::npos;
  return layout;
}

}  // namespace crossjack::slurm
