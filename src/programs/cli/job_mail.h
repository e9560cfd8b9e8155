#pragma once

#include <string>

#include "programs/common/site/reporter.h"

namespace crossjack {

// One call of Slurm's MailProg: `-s SUBJECT RECIPIENTS`, with the job in the environment.
class JobMail {
 public:
  // Throws an Error if a recipient is no address.
  JobMail(std::string subject, std::string_view recipients);

  // If so, sending waits for the job's last figures.
  [[nodiscard]] bool is_about_an_end() const;

  // If no report can be had, the mail says why. Throws an Error if sendmail does not take it.
  void send(const Settings& settings) const;

 private:
  [[nodiscard]] Report final_report(const Settings& settings) const;

  std::string subject_;
  std::vector<std::string> recipients_;
  std::string id_;
};

}  // namespace crossjack
