#include <fmt/core.h>

#include "analysis/alerts/measures.h"

namespace crossjack::alerts {
namespace {

double idle_node_core_hours(const JobFacts& job) {
  return double{job.cores} / job.nodes * job.idle_nodes * job.hours();
}

std::vector<Offence> judge_idle_nodes(const Case& given) {
  auto offences = given.by_user([](const JobFacts& job) { return job.idle_nodes > 0; });
  rank_by(offences, &Offence::wasted);
  for (Offence& offence : offences) {
    const JobFacts& first = *offence.jobs.front();
    const bool is_a_trifle = offence.jobs.size() == 1 && first.nodes == 1 && first.cores < 4;
    offence.listed = offence.wasted >= given.entry.number("cpu_hours_threshold");
    offence.due = offence.listed && !is_a_trifle;
  }
  return offences;
}

Row describe_idle_nodes(const JobFacts& job, const Entry& /*entry*/) {
  return {{"nodes_unused", "Nodes-Unused", job.idle_nodes}, {"util_pct", "CPU-Util-Unused", 0.0, "%"}};
}

Advice advise_on_idle_nodes(const Case& /*given*/, const Offence& /*offence*/, const JobsAlike& alike) {
  const double busy = highest_of(alike.jobs, [](const JobFacts& job) { return job.nodes - job.idle_nodes; });
  if (busy == 0)
    return {.remark = "Nothing ran. Check the job's output, and end sessions that you have left."};
  if (busy >= alike.worst().nodes) return {};
  return {
      .request = {.nodes = busy},
      .remark = fmt::format("Or start the program with {}, if it uses MPI.", alike.largest.terms().launcher)};
}

}  // namespace

const Rule zero_cpu_utilization{
    .flag = "zero-cpu-utilization",
    .folder = "zero_cpu_utilization",
    .title = "Nodes that did nothing",
    .help =
        "Jobs with a node that used no CPU time. A user with only one such job, of under four cores, gets no mail.",
    .resource = Resource::cpu,
    .keys = {{.name = "cpu_hours_threshold", .usual = 0}},
    .report_columns = {Columns::for_each_job,
                       "JobID,User,Partition,Nodes,Nodes-Unused,CPU-Util-Unused,Cores,Hours"},
    .mail_columns = "JobID,Name,Nodes,Nodes-Unused,Cores,Hours",
    .log_columns = {Columns::for_each_job, "JobID,Partition,Nodes,Nodes-Unused,Hours"},
    .judge = judge_idle_nodes,
    .waste_of = idle_node_core_hours,
    .describe = describe_idle_nodes,
    .advise = advise_on_idle_nodes,
    .first_limits = [](const NodeShape& /*node*/) -> std::optional<Rule::Numbers> {
      return Rule::Numbers{{"cpu_hours_threshold", 100}};
    },
    .letter = R"(In the last <DAYS> days, these jobs of yours on <CLUSTER> had nodes that did no work:

<TABLE>

A job may hang, or wait for input. If it has several nodes, those after the
first are used only by a program that is made for it and started on them all.)"};

}  // namespace crossjack::alerts
