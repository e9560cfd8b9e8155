#pragma once

#include <string>

#include "base/units.h"

namespace crossjack {

// What one of a node's meters reads, for an admin to compare with other tools.
struct Sensor {
  std::string meter;
  std::string part;
  Figure joules;
  Figure watts;
};

}  // namespace crossjack
