#pragma once

#include <string>
#include <vector>

#include "config/settings.h"

namespace crossjack {

struct RunArguments {
  std::vector<std::string> command;
  std::string cpus;
  std::string memory;
  std::string interval;
  std::string json_path;
};

// Ends the process as the command ended, unless that could not be started.
int run_command(const RunArguments& arguments);

struct JobArguments {
  std::vector<std::string> ids;
  std::string cluster;
  bool json = false;
  bool all = false;
};

int job_command(const JobArguments& arguments, const Settings& settings);

}  // namespace crossjack
