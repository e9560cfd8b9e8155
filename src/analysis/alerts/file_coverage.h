#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/run.h"
#include "model/spans.h"

namespace crossjack::alerts {

// The time for which saved files hold every job. A file does not say what period the scheduler was asked for,
// but each of its jobs was queued or running at some moment of that period. So the period began before the
// file's earliest end, and lasted until its latest submission. A long job proves no more than a short one.
class FileCoverage {
 public:
  // The part of a period that the files of some clusters do not cover.
  struct Shortfall {
    std::set<std::string> clusters;
    std::vector<Span> covered;
    std::vector<Span> lacking;
  };

  void add(std::size_t file_number, const Run& run);

  // One for each group of files with clusters in common that falls short. A time without jobs is let pass if
  // the files show that the site is often quiet for as long. No `clusters` means all.
  [[nodiscard]] std::vector<Shortfall> shortfalls(Span period,
                                                  const std::vector<std::string>& clusters) const;

  struct File {
    std::set<std::string> clusters;
    // From submission to end: of the jobs that were submitted in each few minutes, the first to end.
    std::unordered_map<std::int64_t, Span> samples;
    Timestamp last_submission = 0;
  };

 private:
  std::vector<File> files_;
};

}  // namespace crossjack::alerts
