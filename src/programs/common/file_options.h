#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "model/job_id.h"
#include "model/spans.h"
#include "programs/common/flags/command_line.h"
#include "schedulers/saved_file.h"

namespace crossjack {

// The options that say how to read a saved file, as they were typed.
struct FileOptions {
  std::string cluster;
  std::string columns;
  std::string delimiter;
  std::string time_zone;
  std::string date_order;

  void add_to(Command command) {
    command.option("--columns", "LIST", columns, "The fields of a file with no header, as for sacct -o");
    command.option("--delimiter", "TEXT", delimiter, "What is between a file's cells [found]");
    command.option("--time-zone", "ZONE", time_zone,
                   "Of times that have no offset, such as Europe/Oslo [this machine's]");
    command.option("--date-order", "dmy|mdy", date_order,
                   "Whether 03/04/2025 has the day first or the month");
  }

  [[nodiscard]] DateOrder order() const {
    const std::string order = to_lower(date_order);
    if (!order.empty() && order != "dmy" && order != "mdy")
      throw UsageError("--date-order must be dmy or mdy");
    return order.empty()    ? DateOrder::unknown
           : order == "dmy" ? DateOrder::day_first
                            : DateOrder::month_first;
  }

  [[nodiscard]] std::string checked_cluster() const {
    return cluster.empty() ? "" : checked_cluster_name(cluster);
  }

  void apply_time_zone() const {
    if (!time_zone.empty()) use_time_zone(time_zone);
  }

  // -S and -E.
  [[nodiscard]] Span period(const std::string& start, const std::string& end, Timestamp now,
                            Seconds usual_length) const {
    const Timestamp to = end.empty() ? now : parse_time_option(end, "-E", now, order());
    const Span span{
        start.empty() ? std::max(0.0, to - usual_length) : parse_time_option(start, "-S", now, order()), to};
    if (span.from > span.to) throw UsageError("-S is after {}", end.empty() ? "now" : "-E");
    return span;
  }

  [[nodiscard]] SavedFile file(const std::string& path) const {
    return {path, split_columns(columns), delimiter == "\\t" ? "\t" : delimiter, checked_cluster(), order()};
  }

  [[nodiscard]] std::vector<SavedFile> saved_files(const std::vector<std::string>& paths) const {
    if (paths.empty()) return {};
    std::vector<SavedFile> all(paths.size(), file(""));
    for (std::size_t i = 0; i < paths.size(); ++i) all[i].path = paths[i];
    return all;
  }
};

}  // namespace crossjack
