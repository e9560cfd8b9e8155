#pragma once

#include <map>
#include <stop_token>
#include "model/audit.h"
#include "schedulers/job_query.h"
#include "schedulers/record_store.h"

namespace crossjack {

struct Role {
  bool admin = false;                 // An operator or administrator.
  std::vector<std::string> accounts;  // Those that the user coordinates.
};

using Roles = std::map<std::string, Role>;  // By user; ordinary users are left out.

struct PollOptions {
  Seconds interval = 30;
  Seconds history = 0;  // How far back a first poll reaches.
  std::function<void(Roles)> on_roles;
};

// Work that the server repeats on a thread of its own. It throws an Error.
struct PollTask {
  const char* what;  // After "cannot".
  const char* link;  // Its name in the server's health.
  Seconds period = 0;
  Figure retry;                  // After a failure, in place of the period.
  bool on_every_server = false;  // Otherwise only on the leader.
  std::function<void(const std::stop_token&)> work;
};

// Keeps the server's store up with one scheduler. All but the tasks may be called from any thread.
class Poller {
 public:
  // Records come a little after their job's end, so each poll starts this long before the last one ended.
  static constexpr Seconds overlap = 2 * minute;
  static constexpr Seconds long_overlap = 15 * minute;

  Poller() = default;
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  virtual ~Poller() = default;

  virtual std::vector<PollTask> tasks(const PollOptions& options) = 0;

  // Stores the answer to a question now. Its ids are all of this scheduler's form. Throws an Error.
  virtual void copy(JobQuery query) = 0;
  // For `crossjack import`: the runs that ended in the query's period go to `on_run`, or else straight to the
  // store, and are then counted in the result.
  virtual AuditCount import(JobQuery query, const OnRun& on_run) = 0;

  // Whether a cluster of this name is known to be one of its own, so that no other scheduler need be asked.
  virtual bool claims(const std::string& /*cluster*/) { return false; }
  // The period in which the store can be relied on without asking.
  virtual Span followed(Timestamp now) = 0;
  // Why the store may lack some of the period's jobs even after asking, with the remedy.
  virtual std::optional<std::string> gap_in(Span /*period*/) { return std::nullopt; }
  // Why the scheduler hides jobs from this server, with the remedy.
  virtual std::optional<std::string> blindness() { return std::nullopt; }
  // Whether the store has records that a time window may have cut, which the audit has yet to read again.
  virtual bool awaits_repair() { return false; }
  virtual std::vector<AuditResult> audits() { return {}; }
};

}  // namespace crossjack
