#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job.h"

namespace crossjack {

// Of records with one raw id, the runs of each job that has had it, oldest first.
std::vector<JobPart> parts_of(std::vector<Run> records);

// Each plain job, array task and component among the records, however often and in whatever order they
// come. Oldest first.
std::vector<JobPart> all_parts(std::vector<Run> records);

// select_job can need a record only for an id whose group is among these.
std::vector<std::string> names_of(const Run& run);

// The job that an id means, from records that may also hold other jobs. An array's or a heterogeneous
// job's own id means all its parts, and an id that was used again means the newest job.
std::optional<Job> select_job(std::vector<Run> records, const std::string& id, Timestamp now);

// The names under which agents may have measured a part.
std::vector<std::string> usage_names(const JobPart& part);

// Gives each usage to the run that it overlaps most. One that fits no run is left out.
void attach_usages(JobPart& part, std::vector<NodeUsage> usages, Timestamp now);

}  // namespace crossjack
