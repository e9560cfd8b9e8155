#pragma once

#include "analysis/alerts/cancellation.h"
#include "programs/alerts/mail_log.h"

namespace crossjack::alerts {

// The warnings that have been sent, with a file for each run of a job. Failures throw an Error.
class WarningBook {
 public:
  explicit WarningBook(const std::string& logs_directory);

  // One that cannot be read was never sent.
  [[nodiscard]] std::optional<Warning> find(const JobFacts& job) const;
  void keep(const JobFacts& job, const Warning& warning) const;
  void forget(const JobFacts& job) const;
  // Those of jobs that must have ended.
  void forget_old() const;

 private:
  [[nodiscard]] std::string file_of(const JobFacts& job) const;

  std::string folder_;
};

}  // namespace crossjack::alerts
