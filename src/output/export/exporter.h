#pragma once

#include <map>
#include <stop_token>

#include "output/export/receiver.h"

namespace crossjack {

// What one pass did at one destination.
struct ExportResult {
  std::string destination;
  std::string url;
  ExportSelection selection;
  std::size_t sent = 0;
  std::map<Omission, std::size_t> left_out;
  // Since the first pass.
  std::size_t waiting = 0;
  std::size_t refused = 0;
  std::string problem;  // Empty if all that was due has been taken, and none is refused.
};

// Stores the start of each configured destination that is new. Returns what each gets, by its URL.
std::vector<std::pair<std::string, ExportSelection>> set_up_exports(sql::ExportTable& exports,
                                                                    const ExportOptions& options);

// Sends each ended run in the store to each configured destination that selects it, until that has taken it.
class Exporter {
 public:
  // Nothing for a run that has no document of its own.
  using Describe = std::function<std::optional<views::UsageDocument>(const Run&)>;

  // Whether a run's record may still change, so that it waits for a later pass.
  using MayChange = std::function<bool(const Run&)>;

  Exporter(sql::ExportTable& exports, const ExportOptions& options, Describe describe, MayChange may_change)
      : exports_(exports),
        options_(options),
        describe_(std::move(describe)),
        may_change_(std::move(may_change)) {}

  // The caller holds LockName::exporting. A destination that fails does not hold up the other.
  std::vector<ExportResult> pass(Timestamp now, const std::stop_token& stop = {});
  // Has those in this state sent again.
  void reopen(ExportState state);

 private:
  void prepare(std::vector<ExportItem>& items, ExportResult& result);
  void send_due(Receiver& receiver, Timestamp now, ExportResult& result, const std::stop_token& stop);

  sql::ExportTable& exports_;
  const ExportOptions& options_;
  Describe describe_;
  MayChange may_change_;
};

}  // namespace crossjack
