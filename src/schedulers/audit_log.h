#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model/audit.h"
#include "schedulers/record_store.h"

namespace crossjack {

// When the store is due to be compared with one scheduler, and what the last comparison found. The result is
// kept in the store's cursors, so that all servers show it.
class AuditLog {
 public:
  using Audit = std::function<std::optional<AuditCount>()>;

  AuditLog(RecordStore& store, std::string scheduler) : store_(store), scheduler_(std::move(scheduler)) {}

  // From one thread. An audit is due once a day, some polls after each start, and at once if it is urgent.
  void run_if_due(Timestamp now, Seconds poll_interval, bool is_urgent, const Audit& audit);

  [[nodiscard]] const std::string& scheduler() const { return scheduler_; }
  [[nodiscard]] std::optional<AuditResult> last() const;

 private:
  [[nodiscard]] std::string cursor(std::string_view what) const;

  RecordStore& store_;
  std::string scheduler_;
  Figure due_at_;
};

}  // namespace crossjack
