#include "analysis/alerts/overviews.h"

#include "analysis/alerts/rows.h"
#include "base/text.h"
#include "model/job_id.h"

namespace crossjack::alerts {
namespace {

constexpr std::size_t top_ten = 10;

struct UsageSum {
  std::set<std::string> users;
  std::set<std::string> partitions;
  double core_seconds = unmeasured;  // Both are of the jobs for which they are known.
  double gpu_seconds = unmeasured;
  double jobs = 0;
  double cpu_jobs = 0;
  double gpu_jobs = 0;
  std::array<double, 256> by_state{};
};

struct Grouping {
  std::string Origin::*member;
  const char* key;
  const char* title;
};
constexpr Grouping per_cluster{&Origin::cluster, "cluster", "Cluster"};
constexpr Grouping per_partition{&Origin::partition, "partition", "Partition"};
constexpr Grouping per_account{&Origin::account, "account", "Account"};
constexpr Grouping per_user{&Origin::user, "user", "User"};

using Names = std::vector<std::string>;

void add_if_known(double& sum, double term) {
  if (!std::isnan(term)) sum = or_else(sum) + term;
}

std::map<Names, UsageSum> usage_by(const Ledger& ledger, const std::vector<Grouping>& groupings) {
  std::map<Names, UsageSum> sums;
  for (const auto& [origin, jobs] : ledger.batches()) {
    if (std::ranges::none_of(jobs, has_started)) continue;
    Names names;
    for (const Grouping& grouping : groupings) names.push_back(origin.*grouping.member);
    UsageSum& sum = sums[names];
    sum.users.insert(origin.user);
    sum.partitions.insert(origin.partition);
    for (const JobFacts& job : jobs) {
      if (!has_started(job)) continue;
      add_if_known(sum.core_seconds, job.core_seconds());
      add_if_known(sum.gpu_seconds, job.gpu_seconds());
      sum.jobs += 1;
      sum.cpu_jobs += job.gpus == 0 ? 1 : 0;
      sum.gpu_jobs += job.gpus > 0 ? 1 : 0;
      sum.by_state[static_cast<std::size_t>(job.state)] += 1;
    }
  }
  return sums;
}

// Shares and order are within the groups that all but the last name make.
Table usage_table(const Ledger& ledger, const char* title, const std::vector<Grouping>& groupings) {
  const auto sums = usage_by(ledger, groupings);
  std::map<Names, std::vector<const decltype(sums)::value_type*>> families;
  for (const auto& entry : sums) families[{entry.first.begin(), entry.first.end() - 1}].push_back(&entry);
  Table table{.title = title};
  for (auto& [parent, members] : families) {
    std::ranges::stable_sort(members, std::greater(),
                             [](const auto* member) { return or_else(member->second.core_seconds); });
    UsageSum all;
    for (const auto* member : members) {
      add_if_known(all.core_seconds, member->second.core_seconds);
      add_if_known(all.gpu_seconds, member->second.gpu_seconds);
    }
    for (const auto* member : members) {
      const auto& [names, sum] = *member;
      Row& row = table.rows.emplace_back();
      for (std::size_t i = 0; i < names.size(); ++i)
        row.push_back({groupings[i].key, groupings[i].title, names[i]});
      if (groupings.back().member != &Origin::user)
        row.push_back({"users", "Users", count(sum.users.size())});
      row.insert(row.end(),
                 {{"cpu_hours", "CPU-Hours", rounded(sum.core_seconds / hour)},
                  {"cpu_share_pct", "Share", rounded(100 * sum.core_seconds / all.core_seconds), "%"},
                  {"gpu_hours", "GPU-Hours", rounded(sum.gpu_seconds / hour)},
                  {"gpu_share_pct", "Share", rounded(100 * sum.gpu_seconds / all.gpu_seconds), "%"}});
    }
  }
  return table;
}

std::vector<Table> usage_overview(const Ledger& ledger, Timestamp /*now*/) {
  Table by_partition = usage_table(ledger, "Use by partition", {per_cluster, per_partition});
  by_partition.charted = "cpu_hours";
  std::vector<Table> tables{usage_table(ledger, "Use by cluster", {per_cluster})};
  if (shows_partitions(ledger)) tables.push_back(std::move(by_partition));
  return tables;
}

std::vector<Table> usage_by_account(const Ledger& ledger, Timestamp /*now*/) {
  return {
      usage_table(ledger, "Use by account", {per_cluster, per_partition, per_account}),
      usage_table(ledger, "Use by account and user", {per_cluster, per_partition, per_account, per_user})};
}

// Each user's first job with the highest size above zero; the ten highest of those.
template <class Size>
JobList largest_jobs(const Ledger& ledger, Size size) {
  std::map<std::string_view, const JobFacts*> by_user;
  for (const auto& [origin, jobs] : ledger.batches()) {
    const JobFacts*& largest = by_user[origin.user];
    double most = largest == nullptr ? 0 : size(*largest);
    for (const JobFacts& job : jobs) {
      const double own = size(job);
      if (!(own > 0) || own < most || (own == most && !was_submitted_earlier(&job, largest))) continue;
      largest = &job;
      most = own;
    }
  }
  JobList list;
  for (const auto& [user, job] : by_user)
    if (job != nullptr) list.push_back(job);
  std::ranges::stable_sort(list, std::greater(), [&](const JobFacts* job) { return size(*job); });
  list.resize(std::min(list.size(), top_ten));
  return list;
}

std::vector<Table> longest_queued(const Ledger& ledger, Timestamp now) {
  constexpr double fewest_days = 3;
  const auto days_queued = [&](const JobFacts& job) {
    if (job.eligible_at == 0 || is_task_id(job.id.view())) return 0.0;
    const double days = rounded((now - job.submitted_at) / day);
    return days < fewest_days ? 0 : days;
  };
  Table table{.title = "Longest waits: one job for each user, and no arrays", .charted = "submit_days"};
  for (const JobFacts* job : largest_jobs(ledger, days_queued)) {
    Row& row = table.rows.emplace_back(picked(common_fields(*job), "JobID,User,Cluster,Nodes,QOS,Partition"));
    row.push_back({"submit_days", "Days-Queued", days_queued(*job)});
    row.push_back({"eligible_days", "Days-Eligible", rounded((now - job->eligible_at) / day)});
  }
  return {table};
}

std::vector<Table> most_of(const Ledger& ledger, Resource resource) {
  const bool of_gpus = resource == Resource::gpu;
  Table table{.title = of_gpus ? "Jobs with the most GPUs: one for each user"
                               : "Jobs with the most cores: one for each user"};
  for (const JobFacts* job : largest_jobs(ledger, [&](const JobFacts& each) -> double {
         return !(each.elapsed > 0) ? 0 : of_gpus ? each.gpus : each.cores;
       })) {
    Row& row = table.rows.emplace_back(
        picked(common_fields(*job), of_gpus ? "JobID,User,Cluster,GPUs,Nodes,Cores,State,Partition"
                                            : "JobID,User,Cluster,Cores,Nodes,GPUs,State,Partition"));
    row.push_back({"hours", "Hours", brief(job->hours(), 2)});
    row.push_back(of_gpus ? Field{"gpu_eff_pct", "GPU-Eff", rounded(rounded(job->gpu_percent, 1)), "%"}
                          : Field{"cpu_eff_pct", "CPU-Eff", rounded(cpu_percent(*job)), "%"});
  }
  return {table};
}

std::vector<Table> jobs_overview(const Ledger& ledger, Timestamp /*now*/) {
  const auto sums = usage_by(ledger, {per_cluster, per_user});
  std::vector<const decltype(sums)::value_type*> busiest;
  busiest.reserve(sums.size());
  for (const auto& entry : sums) busiest.push_back(&entry);
  std::ranges::stable_sort(busiest, std::greater(), [](const auto* entry) { return entry->second.jobs; });
  busiest.resize(std::min(busiest.size(), top_ten));
  Table table{.title = "Users with the most jobs", .charted = "jobs"};
  for (const auto* entry : busiest) {
    const UsageSum& sum = entry->second;
    const auto in = [&](JobState state) { return sum.by_state[static_cast<std::size_t>(state)]; };
    table.rows.push_back(
        {{"user", "User", entry->first[1]},
         {"cluster", "Cluster", entry->first[0]},
         {"jobs", "Jobs", sum.jobs},
         {"cpu_jobs", "CPU", sum.cpu_jobs},
         {"gpu_jobs", "GPU", sum.gpu_jobs},
         {"completed", "COM", in(JobState::completed)},
         {"cancelled", "CLD", in(JobState::cancelled)},
         {"failed", "F", in(JobState::failed)},
         {"running", "RUN", in(JobState::running)},
         {"oom", "OOM", in(JobState::out_of_memory)},
         {"timeout", "TO", in(JobState::timeout)},
         {"node_fail", "NF", in(JobState::node_fail)},
         {"other_states", "Other",
          in(JobState::preempted) + in(JobState::requeued) + in(JobState::suspended) + in(JobState::pending) +
              in(JobState::none)},
         {"cpu_hours", "CPU-Hours", rounded(sum.core_seconds / hour)},
         {"gpu_hours", "GPU-Hours", rounded(sum.gpu_seconds / hour)},
         {"partitions", "Partitions", join({sum.partitions.begin(), sum.partitions.end()}, ",")}});
  }
  return {table};
}

}  // namespace

const std::vector<Overview>& all_overviews() {
  static const std::vector<Overview> overviews{
      {"usage-overview", "Use by cluster and partition", usage_overview},
      {"usage-by-slurm-account", "Use by account and user", usage_by_account},
      {"longest-queued", "The jobs that have waited longest", longest_queued},
      {"most-gpus", "The jobs with the most GPUs",
       [](const Ledger& ledger, Timestamp) { return most_of(ledger, Resource::gpu); }},
      {"most-cores", "The jobs with the most cores",
       [](const Ledger& ledger, Timestamp) { return most_of(ledger, Resource::cpu); }},
      {"jobs-overview", "The users with the most jobs", jobs_overview}};
  return overviews;
}

}  // namespace crossjack::alerts
