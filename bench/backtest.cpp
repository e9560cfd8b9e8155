// backtest COLUMNS FILE...: replays saved sacct output. Each completed job is advised from the jobs that had
// ended before it was submitted, and one line of CSV says how that advice, and the naive rule's, compare with
// what it then used. COLUMNS is empty for files with a header. backtest.py sums the lines up.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/sizing/history.h"
#include "analysis/sizing/sizing.h"
#include "base/os/log.h"
#include "programs/cli/job_source.h"
#include "programs/common/flags/rule_settings.h"

namespace crossjack {
namespace {

// All that is known of a job when it is submitted.
Report request_of(const Report& job) {
  Report next;
  next.scheduler = job.scheduler;
  std::tie(next.cluster, next.name, next.partition, next.submission) =
      std::tie(job.cluster, job.name, job.partition, job.submission);
  std::tie(next.node_count, next.node_size, next.time_limit_seconds) =
      std::tie(job.node_count, job.node_size, job.time_limit_seconds);
  std::tie(next.cpu.allocated, next.cpu.requested) = std::tie(job.cpu.allocated, job.cpu.requested);
  std::tie(next.memory.allocated_bytes, next.gpu.allocated) =
      std::tie(job.memory.allocated_bytes, job.gpu.allocated);
  return next;
}

void print_case(const char* what, const char* rule, const Report& job, Figure asked, Figure used,
                Figure advised, double weight) {
  if (!asked || !used) return;
  fmt::print("{},{},{},{},{},{},{}\n", what, rule, job.user, *asked, *used,
             advised && advised < asked ? fmt::format("{}", *advised) : "", weight);
}

Figure thrice(Figure most) { return most ? Figure(3 * *most) : std::nullopt; }

void replay(const Runs& jobs, const findings::Limits& limits) {
  Runs by_end = jobs;
  std::ranges::stable_sort(by_end, {}, &Report::end_time);
  std::size_t ended = 0;
  std::map<std::string, std::pair<Figure, Figure>> most_by_name;
  for (const Report* each : jobs) {
    const Report& job = *each;
    for (; ended < by_end.size() && by_end[ended]->end_time < job.submit_time; ++ended) {
      const Report& past = *by_end[ended];
      if (past.state != JobState::completed) continue;
      raise_to(most_by_name[past.name].first, past.elapsed_seconds);
      raise_to(most_by_name[past.name].second, past.memory.fullest_node_bytes);
    }
    // What any other job would have needed is unknown.
    if (job.state != JobState::completed) continue;
    const Report next = request_of(job);
    const Request advice = advise_from_history(next, std::span(by_end).first(ended), limits).request;
    const auto [longest, fullest] = most_by_name[job.name];
    const double cpus = job.cpu.allocated.value_or(1);
    print_case("time", "advise", job, job.time_limit_seconds, job.elapsed_seconds, advice.time_seconds, cpus);
    print_case("time", "naive", job, job.time_limit_seconds, job.elapsed_seconds, thrice(longest), cpus);
    const double node_seconds = node_count(job) * job.elapsed_seconds.value_or(0);
    const Figure had = memory_per_node(next);
    // On fewer nodes, each would have held more.
    const Figure for_each_node =
        ratio(advice.memory_bytes, node_count(job) / advice.nodes.value_or(node_count(job)));
    const Figure used =
        advice.nodes ? ratio(job.memory.peak_bytes, node_count(job)) : job.memory.fullest_node_bytes;
    print_case("memory", "advise", job, had, used, for_each_node, node_seconds);
    print_case("memory", "naive", job, had, job.memory.fullest_node_bytes, thrice(fullest), node_seconds);
  }
}

void backtest(const std::vector<std::string>& arguments) {
  add_rule_settings();
  const Reporter reporter{Settings()};
  std::vector<Run> records;
  for (const std::string& path : std::span(arguments).subspan(1))
    read_saved_file({path, split_columns(arguments.front())},
                    [&](Run&& run) { records.push_back(std::move(run)); });
  const std::vector<Report> jobs = list_of(std::move(records), {}, reporter);
  std::map<std::string, Runs> by_user;
  for (const Report& job : jobs)
    if (job.start_time && job.end_time) by_user[job.user].push_back(&job);
  fmt::print("what,rule,user,asked,used,advised,weight\n");
  for (const auto& [user, own] : by_user) replay(own, reporter.limits());
}

}  // namespace
}  // namespace crossjack

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  try {
    crossjack::backtest({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    crossjack::log_line(error.what());
    return 1;
  }
}
