#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "model/metric.h"
#include "model/spans.h"

// LDMS's files. Its samplers meminfo, procstat and procstat2 are understood; they are of whole nodes.

namespace crossjack::ldms {

struct NodeSample {
  Timestamp time = 0;
  std::string node;
  Figure job_id;  // Zero where the node is idle.
  // CPU times are counted from the node's boot, and "cpus" and "memory_limit_bytes" are all that it has.
  Reading reading;
  bool is_one_of_few = false;  // Most samples around it were passed over.
  std::vector<Figure> others;  // Those that were wanted by name.
};

struct Wanted {
  Span span;
  std::set<std::string, std::less<>> nodes;  // By short name.
  std::vector<std::string> others;           // Further metrics. An array's is the sum of NAME0, NAME1, ...
};

using Take = std::function<void(const NodeSample&)>;

// A set's metrics by name; unknown for one that it lacks.
using Values = std::function<Figure(std::string_view name)>;
Reading reading_of(const Values& given);
std::vector<Figure> others_of(const Values& value, const Wanted& wanted);

// A file of store_csv, whose last line may be unfinished. It is searched by time, and of a long stretch
// only some hundred places are read.
void read_store_csv(const std::string& path, const Wanted& wanted, const Take& take);

// Any number of outputs of `ldms_ls -l`, as JSON or as text, of which the last may be unfinished.
void read_listings(std::string_view text, const Wanted& wanted, const Take& take);

// A file of either kind, or all in and below a directory. Throws an Error that names the file.
void read_path(const std::string& path, const Wanted& wanted, const Take& take);

}  // namespace crossjack::ldms
