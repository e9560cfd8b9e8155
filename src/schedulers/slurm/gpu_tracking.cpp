#include "schedulers/slurm/gpu_tracking.h"

#include <algorithm>

#include "base/hostlist.h"
#include "base/os/clock.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "schedulers/slurm/dialect.h"

namespace crossjack::slurm {
namespace {

constexpr Seconds gpu_settings_last = 10 * minute;

bool has_entry(std::string_view list, std::string_view entry) {
  return std::ranges::any_of(split(list, ','), [&](auto each) { return to_lower(trim(each)) == entry; });
}

// Empty if the command is missing or fails.
std::string answer_to(std::vector<std::string> arguments) {
  try {
    return output_of({std::move(arguments), {"SINFO_PARTITION"}, 10});
  } catch (const Error&) {
    return "";
  }
}

// Without an answer, the records are taken at their word.
bool accounting_has_gpus() {
  const std::string answer = answer_to({"sacctmgr", "--noheader", "--parsable2", "show", "tres"});
  bool has_cpus = false;
  for (std::string_view line : split(answer, '\n')) {
    const std::string_view type = take_until(line, '|');
    if (type == "gres" && take_until(line, '|') == "gpu") return true;
    has_cpus |= type == "cpu";
  }
  return !has_cpus;
}

}  // namespace

bool has_untracked_gpus(const Conf& conf) {
  return has_entry(conf.value("GresTypes"), "gpu") &&
         !has_entry(conf.value("AccountingStorageTRES"), "gres/gpu");
}

const GpuTracking::Cluster& GpuTracking::cluster_named(const std::string& name) {
  if (uptime() >= known_until_) {
    known_until_ = uptime() + gpu_settings_last;
    conf_ = Conf::local();
    accounting_has_gpus_.reset();
    clusters_.clear();
  }
  const auto [place, is_new] = clusters_.try_emplace(name);
  Cluster& cluster = place->second;
  if (!is_new) return cluster;
  if (!name.empty() && name == conf_.cluster()) {
    cluster.has_untracked_gpus = has_untracked_gpus(conf_);
    if (cluster.has_untracked_gpus)
      for (const auto& [node, size] : conf_.node_sizes())
        if (size.gpus.value_or(0) == 0) cluster.nodes_without_gpus.insert(node);
    return cluster;
  }
  if (source_ == only_conf) return cluster;
  if (!accounting_has_gpus_) accounting_has_gpus_ = accounting_has_gpus();
  if (*accounting_has_gpus_) return cluster;

  const std::string nodes =
      answer_to({"sinfo", "--all", "--noheader", "--Node", "--clusters=" + name, "--format=%N %G"});
  cluster.has_untracked_gpus = nodes.empty();
  for (const std::string_view line : split(nodes, '\n')) {
    const std::string gres = "," + std::string(word_at(line, 1));
    if (gres.find(",gpu") != std::string::npos) {
      cluster.has_untracked_gpus = true;
    } else {
      cluster.nodes_without_gpus.emplace(word_at(line, 0));
    }
  }
  return cluster;
}

void GpuTracking::correct(Run& run) {
  if (run.gpus != 0.0 || run.scheduler != &dialect || run.gpu_type == "shard") return;
  const std::scoped_lock lock(mutex_);
  const Cluster& cluster = cluster_named(run.cluster);
  if (!cluster.has_untracked_gpus) return;
  const auto nodes = expand_hostlist(run.node_list).value_or(std::vector<std::string>());
  const auto has_none = [&](const std::string& node) { return cluster.nodes_without_gpus.contains(node); };
  if (nodes.empty() || !std::ranges::all_of(nodes, has_none)) run.gpus.reset();
}

}  // namespace crossjack::slurm
