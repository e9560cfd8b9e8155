#include "schedulers/audit_log.h"

#include "base/os/log.h"

namespace crossjack {
namespace {

// A little under a day, so that a record that comes just after one audit is in within a day.
constexpr Seconds time_between_audits = 23 * hour;
constexpr double polls_before_first_audit = 10;

}  // namespace

std::string AuditLog::cursor(std::string_view what) const {
  return fmt::format("audit {} {}", what, scheduler_);
}

void AuditLog::run_if_due(Timestamp now, Seconds poll_interval, bool is_urgent, const Audit& audit) {
  // The second test is for a clock that has been set back.
  if (!due_at_ || *due_at_ > now + day)
    due_at_ = now + std::min(polls_before_first_audit * poll_interval, hour);
  if (now < *due_at_ && !is_urgent) return;
  const auto count = audit();
  if (!count) return;
  due_at_ = now + time_between_audits;
  store_.put_cursor(cursor("checked"), static_cast<double>(count->checked));
  store_.put_cursor(cursor("missing"), static_cast<double>(count->missing));
  store_.put_cursor(cursor("corrected"), static_cast<double>(count->corrected));
  store_.put_cursor(cursor("time"), now);
  if (count->missing + count->corrected > 0)
    log("the audit against {} compared {} runs, added {} and corrected {}", scheduler_,
        format_count(count->checked), format_count(count->missing), format_count(count->corrected));
}

std::optional<AuditResult> AuditLog::last() const {
  const Figure time = store_.cursor(cursor("time"));
  if (!time) return std::nullopt;
  const auto count = [&](std::string_view what) { return store_.cursor(cursor(what)).value_or(0); };
  return AuditResult{scheduler_, *time, count("checked"), count("missing"), count("corrected")};
}

}  // namespace crossjack
