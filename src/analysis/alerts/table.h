#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/spans.h"
#include "model/table.h"

// What alerts and reports come to. Views only format it.

namespace crossjack::alerts {

using Moment = DateTime;

struct DailyUse {
  Timestamp start_time = 0;
  double core_hours = 0;
  double idle_core_hours = 0;
  double gpu_hours = 0;
  double idle_gpu_hours = 0;
};

struct AdminReport {
  Span period;
  std::optional<std::size_t> jobs;
  std::vector<Table> tables;
  std::vector<DailyUse> days;
  std::vector<std::string> notes;
  bool show_empty = false;
};

inline double count(std::size_t number) { return static_cast<double>(number); }

}  // namespace crossjack::alerts
