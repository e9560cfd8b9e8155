#include <fmt/core.h>

#include "analysis/alerts/measures.h"

namespace crossjack::alerts {
namespace {

std::vector<Offence> judge_scattered_gpus(const Case& given) {
  const double in_a_node = given.entry.number("gpus_per_node");
  return listed_above(given.by_user([&](const JobFacts& job) {
    return job.gpus < in_a_node * job.nodes && job.gpu_percent >= 0;
  }),
                      given.entry, "");
}

Row describe_scattered_gpus(const JobFacts& job, const Entry& /*entry*/) {
  return {{"gpus_per_node", "GPUs-per-Node", rounded(double{job.gpus} / job.nodes, 1)},
          {"gpu_eff_pct", "GPU-Eff", rounded(rounded(job.gpu_percent, 1)), "%"}};
}

Advice advise_on_scattered_gpus(const Case& given, const Offence& /*offence*/, const JobsAlike& alike) {
  const JobFacts& worst = alike.worst();
  const double in_a_node = given.entry.number("gpus_per_node");
  const double nodes = std::ceil(worst.gpus / in_a_node);
  Advice advice{{{"GPUS-PER-NODE", plain(in_a_node)}}};
  ask_for_fewer_nodes(advice, alike, nodes);
  if (advice.request.nodes) advice.request.gpus = std::ceil(worst.gpus / nodes);
  return advice;
}

}  // namespace

const Rule multinode_gpu_fragmentation{
    .flag = "multinode-gpu-fragmentation",
    .folder = "multinode_gpu_fragmentation",
    .title = "GPUs spread over too many nodes",
    .help = "Jobs that ran on several nodes without taking all the GPUs of each (`gpus_per_node`).",
    .resource = Resource::gpu,
    .keys = {{"gpus_per_node", Key::Type::required}},
    .report_columns = {Columns::for_each_job, "JobID,User,GPUs,Nodes,GPUs-per-Node,Hours,GPU-Eff"},
    .mail_columns = "JobID,Name,GPUs,Nodes,GPUs-per-Node,Hours,GPU-Eff",
    .log_columns = {Columns::for_each_job, "JobID,Partition,Nodes,GPUs-per-Node,Hours"},
    .needs_several_nodes = true,
    .judge = judge_scattered_gpus,
    .waste_of = gpu_hours,
    .describe = describe_scattered_gpus,
    .advise = advise_on_scattered_gpus,
    .first_limits = [](const NodeShape& node) -> std::optional<Rule::Numbers> {
      return Rule::Numbers{{"gpus_per_node", node.gpus}};
    },
    .letter =
        R"(The nodes of <CLUSTER> (<PARTITIONS>) have <GPUS-PER-NODE> GPUs each. These jobs of yours took a few
from each of several nodes:

<TABLE>

GPUs in one node exchange data faster, and whole nodes stay free for the jobs
that need them.)"};

}  // namespace crossjack::alerts
