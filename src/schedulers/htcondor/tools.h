#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "schedulers/htcondor/class_ad.h"
#include "schedulers/job_query.h"

namespace crossjack::condor {

// Of this machine's HTCondor. Empty if it is not set.
std::string config_value(const char* name);

// Runs the HTCondor commands on PATH for one schedd. Safe to share between threads. Failures throw an Error.
class Tools {
 public:
  using OnAd = std::function<void(const ClassAd&)>;
  using OnSkipped = std::function<void(std::string_view why)>;

  // An empty name is this machine's.
  explicit Tools(std::string name) : name_(std::move(name)) {}

  // As its jobs' records have it, in lower case.
  std::string name();
  // Whether condor_history asks the schedd, and does not read its files.
  bool is_remote();
  // Whether it was named by a short host name, which its jobs' records may spell in full.
  bool lacks_domain() { return is_remote() && name().find('.') == std::string::npos; }
  // One of the schedd's. Empty if it is not set, or the schedd does not say.
  std::string setting(const char* name);

  // The program, with the options that name the schedd.
  std::vector<std::string> command(const char* program);
  // Of the query, only its timeout and its stop count.
  void each_ad(const char* program, const std::vector<std::string>& options, const std::string& attributes,
               const JobQuery& query, const OnAd& on_ad, const OnSkipped& on_skipped);

 private:
  void learn_local_schedd();

  std::string name_;
  std::once_flag asked_;
  std::string local_name_;
  bool has_schedd_host_ = false;
};

}  // namespace crossjack::condor
