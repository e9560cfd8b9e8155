#pragma once

#include <string>

#include "base/units.h"

namespace crossjack {

// What the agent's meter reads, for wrappers, which may not read it themselves. It leaves out the GPUs.
struct SharedPower {
  Figure watts;
  Figure idle_watts;
};

// Beside the agent's socket.
std::string power_file_for(const std::string& socket_path);

std::string shared_power_text(const SharedPower& power, Timestamp good_until);

// Unknown if the file is missing or out of date.
SharedPower read_shared_power(const std::string& path, Timestamp now);

}  // namespace crossjack
