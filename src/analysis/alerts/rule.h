#pragma once

#include <functional>

#include "analysis/alerts/entry.h"
#include "analysis/alerts/jobs_alike.h"
#include "analysis/alerts/ledger.h"
#include "analysis/alerts/rounding.h"
#include "analysis/alerts/table.h"
#include "analysis/findings/limits.h"

namespace crossjack::alerts {

using Placeholders = std::map<std::string, std::string>;  // By name, without the brackets.

// One user's jobs that a rule has picked out.
struct Offence {
  std::string user;
  std::vector<const JobFacts*> jobs;
  double wasted = 0;           // In the rule's own unit.
  double out_of = unmeasured;  // The same; if unmeasured, all the user's core-hours or GPU-hours.
  bool listed = false;         // In the report.
  bool due = false;            // Bad enough for a mail.
  Row summary;
};

// What a rule is asked about.
struct Case {
  const Ledger& ledger;
  const Entry& entry;
  double days = 7;
  findings::Limits limits;
  // To see how one user did in a part of the period.
  std::string only_user;
  std::function<bool(const JobFacts&)> only_jobs;

  // For each user, the jobs that the entry has judged and that fit. In the order of the users' names.
  [[nodiscard]] std::vector<Offence> by_user(const std::function<bool(const JobFacts&)>& fits) const;
};

struct Key {
  enum class Type { number, required, flag, text, ignored };

  std::string_view name;
  Type type = Type::number;
  double usual = unmeasured;
  double most = 1e12;
  std::string_view other;  // What does the work of an ignored key, or can stand in for a required one.
};

// The largest that a partition's jobs have had of one node.
struct NodeShape {
  double cores = 0;
  double gpus = 0;
  double memory_gb = 0;
};

enum class Resource { cpu, gpu };

// What a rule adds to a mail. The request and the remark are for jobs like the worst.
struct Advice {
  Placeholders placeholders;
  Request request;
  std::string remark;
};

// The titles of a table's columns, between commas: those of a job's fields, or of the offence's summary.
struct Columns {
  enum Rows { for_user, for_each_job };

  Rows rows = for_user;
  std::string_view titles;
};

struct Rule {
  using Numbers = decltype(Entry::numbers);

  std::string_view flag;
  std::string_view folder;  // Of its violation files.
  std::string_view title;   // Of its table, and its mails' subject.
  std::string_view help;    // What it lists, for docs/admins/alert-list.md.
  Resource resource;
  std::vector<Key> keys;
  Columns report_columns;
  std::string_view mail_columns;  // A mail has a row for each job.
  Columns log_columns;
  const char* charted = "";
  bool judges_running_jobs = true;
  bool needs_several_nodes = false;
  bool looks_at_use = true;  // Beyond the time that a job ran.

  // Worst first. It includes users who are not to be listed.
  std::vector<Offence> (*judge)(const Case&) = nullptr;
  // What one job adds to `wasted`.
  double (*waste_of)(const JobFacts&) = nullptr;
  // Its fields beyond those that every job has.
  Row (*describe)(const JobFacts&, const Entry&) = nullptr;
  Advice (*advise)(const Case&, const Offence&, const JobsAlike& alike) = nullptr;
  // Limits for a site that has set none; nothing where the rule makes no sense.
  std::optional<Numbers> (*first_limits)(const NodeShape&) = nullptr;
  std::string_view letter;
};

extern const Rule zero_util_gpu_hours, low_gpu_efficiency, too_much_cpu_mem_per_gpu, too_many_cores_per_gpu,
    gpu_model_too_powerful, multinode_gpu_fragmentation, excessive_time_gpu, zero_cpu_utilization,
    excess_cpu_memory, low_cpu_efficiency, serial_allocating_multiple, multinode_cpu_fragmentation,
    excessive_time_cpu;

// In the order of the report.
inline const std::vector<const Rule*>& all_rules() {
  static const std::vector<const Rule*> rules{
      &zero_util_gpu_hours,    &low_gpu_efficiency,         &too_much_cpu_mem_per_gpu,
      &too_many_cores_per_gpu, &gpu_model_too_powerful,     &multinode_gpu_fragmentation,
      &excessive_time_gpu,     &zero_cpu_utilization,       &excess_cpu_memory,
      &low_cpu_efficiency,     &serial_allocating_multiple, &multinode_cpu_fragmentation,
      &excessive_time_cpu};
  return rules;
}

}  // namespace crossjack::alerts
