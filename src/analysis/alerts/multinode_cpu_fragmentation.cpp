#include <fmt/core.h>

#include "analysis/alerts/compat/placeholders.h"
#include "analysis/alerts/measures.h"
#include "base/text.h"

namespace crossjack::alerts {
namespace {

double cores_on_a_node(const JobFacts& job) { return rounded(double{job.cores} / job.nodes, 1); }
double gb_on_a_node(const JobFacts& job) { return rounded(used_gb(job) / job.nodes); }
double safe_gb(const Entry& entry) {
  return (1 - entry.number("safety_fraction")) * entry.number("mem_per_node");
}

double nodes_needed(const JobFacts& job, const Entry& entry) {
  if (entry.has("cores_per_node_thres")) return unmeasured;
  return std::max(std::ceil(job.cores / entry.number("cores_per_node")),
                  std::ceil(job.nodes * gb_on_a_node(job) / safe_gb(entry)));
}

std::vector<Offence> judge_scattered_cores(const Case& given) {
  const Entry& entry = given.entry;
  const double fewest_nodes = entry.number("min_nodes_thres");
  return listed_above(given.by_user([&](const JobFacts& job) {
    // Idle nodes have an alert of their own. The scheduler cannot tell them from busy ones.
    const bool all_worked =
        job.source == FactSource::scheduler ? std::isnan(job.idle_nodes) : job.idle_nodes == 0;
    if (job.nodes < fewest_nodes || job.gpus != 0 || job.state == JobState::out_of_memory || !all_worked ||
        std::isnan(job.used_bytes))
      return false;
    if (entry.has("cores_per_node_thres")) return cores_on_a_node(job) < entry.number("cores_per_node_thres");
    return cores_on_a_node(job) < entry.number("cores_fraction") * entry.number("cores_per_node") &&
           gb_on_a_node(job) < safe_gb(entry) && nodes_needed(job, entry) < job.nodes;
  }),
                      entry, "");
}

Row describe_scattered_cores(const JobFacts& job, const Entry& entry) {
  return {{"mem_per_node_used_gb", "Mem-per-Node", gb_on_a_node(job), " GB"},
          {"cores_per_node", "Cores-per-Node", cores_on_a_node(job)},
          {"min_nodes", "Nodes-Needed", nodes_needed(job, entry)}};
}

Advice advise_on_scattered_cores(const Case& given, const Offence& /*offence*/, const JobsAlike& alike) {
  const Entry& entry = given.entry;
  const JobFacts& worst = alike.worst();
  const auto fewest_nodes = [&](const JobFacts& job) {
    return entry.has("cores_per_node_thres")
               ? std::max(1.0, std::floor(job.cores / entry.number("cores_per_node_thres")))
               : nodes_needed(job, entry);
  };
  Advice advice{compat::placeholders_for_nodes(fewest_nodes(worst), worst.cores)};
  ask_for_fewer_nodes(advice, alike, highest_of(alike.jobs, fewest_nodes), entry.number("mem_per_node"));
  add_settings(advice.placeholders, entry, {{"CPN", "cores_per_node"}, {"MPN", "mem_per_node"}});
  return advice;
}

}  // namespace

const Rule multinode_cpu_fragmentation{
    .flag = "multinode-cpu-fragmentation",
    .folder = "multinode_cpu_fragmentation",
    .title = "Cores spread over too many nodes",
    .help = "Jobs whose cores and memory would have fitted on fewer nodes.",
    .resource = Resource::cpu,
    .keys = {{.name = "min_nodes_thres", .usual = 2},
             {"cores_per_node_thres"},
             {.name = "cores_per_node", .type = Key::Type::required, .other = "cores_per_node_thres"},
             {"cores_fraction", Key::Type::required, unmeasured, 1, "cores_per_node_thres"},
             {.name = "mem_per_node", .type = Key::Type::required, .other = "cores_per_node_thres"},
             {"safety_fraction", Key::Type::required, unmeasured, 1, "cores_per_node_thres"}},
    .report_columns = {Columns::for_each_job,
                       "JobID,User,Nodes,Cores,Mem-per-Node,Cores-per-Node,Hours,Nodes-Needed"},
    .mail_columns = "JobID,Name,Nodes,Cores-per-Node,Mem-per-Node,Hours,Nodes-Needed",
    .log_columns = {Columns::for_each_job,
                    "JobID,Partition,Nodes,Cores-per-Node,Mem-per-Node,Hours,Nodes-Needed"},
    .needs_several_nodes = true,
    .judge = judge_scattered_cores,
    .waste_of = core_hours,
    .describe = describe_scattered_cores,
    .advise = advise_on_scattered_cores,
    .first_limits = [](const NodeShape& node) -> std::optional<Rule::Numbers> {
      if (node.gpus > 0 || node.memory_gb == 0) return std::nullopt;
      return Rule::Numbers{{"cores_per_node", node.cores},
                           {"cores_fraction", 0.5},
                           {"mem_per_node", node.memory_gb},
                           {"safety_fraction", 0.2}};
    },
    .letter = R"(These jobs of yours on <CLUSTER> took a few cores from each of several nodes:

<TABLE>

Tasks on one node exchange data faster, and whole nodes stay free for the jobs
that need them.)"};

}  // namespace crossjack::alerts
