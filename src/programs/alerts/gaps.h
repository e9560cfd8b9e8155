#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/alerts/file_coverage.h"
#include "schedulers/saved_file.h"

namespace crossjack::alerts {

enum class Gap { silent_server, lost_records, partial_period };

// Why the jobs that were loaded may not be all the jobs of their period. Nothing is mailed, charged or
// cancelled on data with a gap.
class Gaps {
 public:
  // A reason names its cause and its remedy.
  void add(Gap kind, std::string_view reason);
  void add_skipped(const std::vector<SavedFile>& files, std::size_t records);
  void add_shortfall(const std::vector<SavedFile>& files, const FileCoverage::Shortfall& shortfall);

  [[nodiscard]] bool empty() const { return kinds_.empty(); }
  [[nodiscard]] bool has(Gap kind) const { return kinds_.contains(kind); }
  // As sentences: the first few of each kind, and a count of the rest.
  [[nodiscard]] std::vector<std::string> reasons() const;

 private:
  struct Reasons {
    std::vector<std::string> first;
    std::size_t others = 0;
  };

  std::map<Gap, Reasons> kinds_;
};

}  // namespace crossjack::alerts
