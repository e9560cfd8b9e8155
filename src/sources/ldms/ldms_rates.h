#pragma once

#include <array>
#include <functional>

#include "base/config/settings.h"
#include "model/job.h"

namespace crossjack {

// Reads a job's FLOPs and memory traffic from LDMS's files, for its roofline.
class LdmsRates {
 public:
  // Throws a UsageError if a setting is faulty.
  explicit LdmsRates(const Settings& settings);

  // For a single job that had its nodes to itself. What goes wrong becomes a hint in its report.
  void add_to(Job& job, const std::function<NodeSize(const Run&)>& node_size_of) const;

 private:
  struct Source {
    std::string metric;
    double scale = 1;
    std::map<std::string, double> peaks;  // By partition.
  };

  [[nodiscard]] NodeRates read(const Run& run, NodeSize size, Timestamp now) const;

  std::vector<std::string> paths_;
  std::array<Source, 2> sources_;  // Of FLOPs, and of bytes.
  bool is_cumulative_;
};

}  // namespace crossjack
