#pragma once

#include <map>
#include <string>

#include "base/os/fd.h"
#include "model/job_facts.h"

namespace crossjack::alerts {

// Jobs as CSV that can be sent with a question: users and accounts are numbered, and jobs' names left out.
class JobDump {
 public:
  using Aliases = std::map<std::string, std::size_t>;

  JobDump(std::string path, Aliases& aliases);

  void add(const Origin& origin, const JobFacts& job);
  void finish();

 private:
  std::string path_;
  Aliases& aliases_;
  Fd file_;
  std::string text_;
};

}  // namespace crossjack::alerts
