#pragma once

#include <string>
#include <vector>

#include "base/config/settings.h"
#include "schedulers/scheduler.h"

// `crossjack doctor`. It changes nothing, and contacts only what the settings name.

namespace crossjack::doctor {

struct Visit : Checkup {
  std::string root;  // Holds proc and sys.
  const Scheduler* scheduler = nullptr;
};

// What can be seen on this host.

void check_cgroups(Visit& visit);
void check_key_file(Visit& visit);

// It says nothing unless an agent keeps a spool here. One that cannot reach the server cannot tell it.
void check_spool(Visit& visit);

// These two say nothing unless they are set up.
void check_carbon(Visit& visit);
void check_ldms(Visit& visit);
// The server, and all that only it knows: its key, its store, its agents and their clocks.
void check_server(Visit& visit);
void check_redis(Visit& visit);
void check_prometheus(Visit& visit);

std::vector<Check> check_all(const std::string& root, const Settings::Flags& flags);

}  // namespace crossjack::doctor
