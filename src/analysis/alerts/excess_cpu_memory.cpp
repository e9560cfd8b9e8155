#include <fmt/core.h>

#include "analysis/alerts/measures.h"

namespace crossjack::alerts {
namespace {

constexpr double gb_in_a_tb = 1000;

double used_tb_hours(const JobFacts& job) { return used_gb(job) * job.hours() / gb_in_a_tb; }
double allocated_tb_hours(const JobFacts& job) { return allocated_gb(job) * job.hours() / gb_in_a_tb; }
double unused_tb_hours(const JobFacts& job) { return allocated_tb_hours(job) - used_tb_hours(job); }
double share_of_memory(const JobFacts& job) { return used_gb(job) / allocated_gb(job); }

std::vector<Offence> split_by_partition(const std::vector<Offence>& offences) {
  std::vector<Offence> parts;
  for (const Offence& offence : offences) {
    std::map<std::string_view, JobList> lists;
    for (const JobFacts* job : offence.jobs) lists[job->origin->partition].push_back(job);
    for (const auto& [partition, jobs] : lists)
      parts.push_back({offence.user, jobs, sum_of(jobs, unused_tb_hours)});
  }
  return parts;
}

std::vector<Offence> judge_memory(const Case& given) {
  const Entry& entry = given.entry;
  // Memory that comes with the job's cores, or that nobody else could use, is no waste.
  const double most_cores = entry.number("cores_fraction") * entry.number("cores_per_node");
  const double fair_share = entry.number("mem_per_node") / entry.number("cores_per_node");
  auto offences = given.by_user([&](const JobFacts& job) {
    const bool is_excused =
        double{job.cores} / job.nodes > most_cores || allocated_gb(job) / job.cores <= fair_share;
    return job.state != JobState::out_of_memory && job.used_bytes >= 0 && !is_excused;
  });
  if (!entry.is_on("combine_partitions")) offences = split_by_partition(offences);
  double total = 0;
  for (Offence& offence : offences) total += offence.out_of = sum_of(offence.jobs, allocated_tb_hours);
  rank_by(offences, &Offence::wasted);
  const auto in_hundredths = [](double share) { return rounded(100 * share) / 100; };
  for (std::size_t place = 0; place < offences.size() && is_among_top(place, entry); ++place) {
    Offence& offence = offences[place];
    const double used = sum_of(offence.jobs, used_tb_hours);
    const double overall = in_hundredths(used / offence.out_of);
    const Middles middles = middles_of(offence.jobs, share_of_memory);
    const double mean = in_hundredths(middles.mean);
    const double median = in_hundredths(middles.median);
    offence.due = rounded(offence.wasted) > entry.number("tb_hours_threshold") &&
                  overall <= entry.number("ratio_threshold") &&
                  mean <= entry.number("mean_ratio_threshold") &&
                  median <= entry.number("median_ratio_threshold");
    offence.listed = offence.due || entry.is_on("show_all_users");
    offence.summary = {
        {"rank", "Rank", count(place + 1)},
        {"tb_hours_unused", "Mem-Hrs-Unused", rounded(offence.wasted), " TB"},
        {"tb_hours_used", "Used", rounded(used), " TB"},
        {"ratio", "Ratio", overall, "", 2},
        {"mean_ratio", "Mean", mean, "", 2},
        {"median_ratio", "Median", median, "", 2},
        {"proportion", "Proportion", in_hundredths(offence.out_of / total), "", 2},
        {"cpu_hours", "CPU-Hours", rounded(sum_of(offence.jobs, &JobFacts::core_seconds) / hour)}};
  }
  return offences;
}

Row describe_memory(const JobFacts& job, const Entry& /*entry*/) {
  return {{"mem_used_gb", "Memory-Used", used_gb(job), " GB"},
          {"mem_gb", "Memory-Allocated", allocated_gb(job), " GB"},
          {"mem_eff_pct", "Percent-Used", rounded(100 * share_of_memory(job)), "%"}};
}

Advice advise_on_memory(const Case& given, const Offence& offence, const JobsAlike& alike) {
  Advice advice{{{"PERCENT", fmt::format("{}%", plain(rounded(100 * figure_in(offence, "mean_ratio"))))},
                 {"UNUSED", plain(rounded(offence.wasted))}}};
  ask_for_less_memory(advice, alike);
  if (const double node_tb = given.entry.number("mem_per_node") / gb_in_a_tb; node_tb > 0)
    advice.placeholders["NUM-WASTED-NODES"] = plain(rounded(offence.wasted / (24 * given.days) / node_tb));
  return advice;
}

}  // namespace

const Rule excess_cpu_memory{
    .flag = "excess-cpu-memory",
    .folder = "excess_cpu_memory",
    .title = "Far more memory than needed",
    .help =
        "In each partition, users whose jobs used little of their memory (`ratio_threshold`), and left many TB-hours unused (`tb_hours_threshold`).",
    .resource = Resource::cpu,
    .keys = {{"tb_hours_threshold", Key::Type::required},
             {"ratio_threshold", Key::Type::required, unmeasured, 1},
             {"mean_ratio_threshold", Key::Type::required, unmeasured, 1},
             {"median_ratio_threshold", Key::Type::required, unmeasured, 1},
             {.name = "num_top_users", .usual = 15},
             {"combine_partitions", Key::Type::flag},
             {"cores_per_node"},
             {.name = "cores_fraction", .most = 1},
             {"mem_per_node"}},
    .report_columns =
        {Columns::for_user,
         "Rank,User,Partition(s),Mem-Hrs-Unused,Used,Ratio,Mean,Median,Proportion,CPU-Hours,Jobs"},
    .mail_columns = "JobID,Name,Memory-Used,Memory-Allocated,Percent-Used,Hours",
    .log_columns = {Columns::for_user, "Mem-Hrs-Unused,Ratio"},
    .charted = "tb_hours_unused",
    .judge = judge_memory,
    .waste_of = unused_tb_hours,
    .describe = describe_memory,
    .advise = advise_on_memory,
    .first_limits = [](const NodeShape& node) -> std::optional<Rule::Numbers> {
      if (node.gpus > 0 || node.memory_gb == 0) return std::nullopt;
      // More than one node's memory for a day.
      return Rule::Numbers{{"tb_hours_threshold", std::ceil(24 * node.memory_gb / gb_in_a_tb)},
                           {"ratio_threshold", 0.35},
                           {"mean_ratio_threshold", 0.35},
                           {"median_ratio_threshold", 0.35},
                           {"cores_per_node", node.cores},
                           {"cores_fraction", 0.8},
                           {"mem_per_node", node.memory_gb}};
    },
    .letter = R"(In the last <DAYS> days, your jobs on <CLUSTER> used on average <PERCENT> of the memory that
they asked for. Here are <CASE>:

<TABLE>

Nobody else can use that memory while they run, and they wait longer for it.)"};

}  // namespace crossjack::alerts
