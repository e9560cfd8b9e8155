#pragma once

#include <string>
#include <vector>

#include "base/config/settings.h"
#include "output/text/doctor_view.h"
#include "schedulers/slurm/node/conf.h"

// `crossjack doctor`. It changes nothing, and contacts only what the settings name.

namespace crossjack::doctor {

using views::Check;

struct Visit {
  const Settings& settings;
  slurm::Conf conf;
  std::string root;  // Holds proc and sys.
  std::vector<Check> checks;
  bool on_condor = false;

  void good(std::string link, std::string finding) {
    checks.push_back({std::move(link), Check::Status::good, std::move(finding)});
  }
  void skipped(std::string link, std::string why) {
    checks.push_back({std::move(link), Check::Status::skipped, std::move(why)});
  }
  void broken(std::string link, std::string cause, std::string fix) {
    checks.push_back({std::move(link), Check::Status::broken, std::move(cause), std::move(fix)});
  }
  // With AuthType=auth/slurm it does not, so the site may have no munged.
  [[nodiscard]] bool slurm_uses_munge() const { return !conf.value("AuthType").ends_with("slurm"); }
  // For the message of an Error, which has the remedy after its first semicolon.
  void failed(std::string link, std::string_view message, std::string_view otherwise);
};

// What can be seen on this host.
void check_slurm(Visit& visit);
// It says nothing unless Slurm has GPUs that it does not record.
void check_gpu_accounting(Visit& visit);
void check_cgroups(Visit& visit);
void check_key_file(Visit& visit);
void check_sacct(Visit& visit);
// It says nothing unless an agent keeps a spool here. One that cannot reach the server cannot tell it.
void check_spool(Visit& visit);
// In place of those of Slurm and sacct.
void check_condor(Visit& visit);
// These two say nothing unless they are set up.
void check_carbon(Visit& visit);
void check_ldms(Visit& visit);
// The server, and all that only it knows: its key, its store, its agents and their clocks.
void check_server(Visit& visit);
void check_redis(Visit& visit);
void check_prometheus(Visit& visit);

std::vector<Check> check_all(const std::string& root, const Settings::Flags& flags);

}  // namespace crossjack::doctor
