#pragma once

#include <list>
#include "schedulers/audit_log.h"
#include "schedulers/htcondor/server/schedd_poller.h"
#include "schedulers/poller.h"

namespace crossjack {

// Keeps the store up with some schedds. One schedd's failure does not cost the others.
class CondorPoller final : public Poller {
 public:
  // An empty name is the local schedd.
  CondorPoller(RecordStore& store, const std::vector<std::string>& names) {
    for (const std::string& name : names) schedds_.emplace_back(store, name);
  }

  std::vector<PollTask> tasks(const PollOptions& options) override;
  void copy(JobQuery query) override;
  AuditCount import(JobQuery query, const OnRun& on_run) override;
  bool claims(const std::string& cluster) override;
  Span followed(Timestamp now) override;
  std::optional<std::string> gap_in(Span period) override;
  std::vector<AuditResult> audits() override;

 private:
  struct Followed {
    Followed(RecordStore& store, const std::string& schedd)
        : name(schedd),
          poller(store, schedd),
          audits(store, schedd.empty() ? "HTCondor" : "HTCondor " + schedd) {}

    std::string name;
    ScheddPoller poller;
    AuditLog audits;
  };

  void poll(const PollOptions& options, const std::stop_token& stop);

  std::list<Followed> schedds_;
};

}  // namespace crossjack
