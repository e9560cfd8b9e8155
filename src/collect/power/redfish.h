#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/units.h"

namespace crossjack {

// Reads a node's power draw from its BMC's Redfish service. Every failure throws an Error.
class Redfish {
 public:
  // Gives the body of the resource at a path.
  using Get = std::function<std::string(const std::string& path)>;

  struct Power {
    Figure watts;      // Unknown where metering is off.
    double nodes = 1;  // How many draw it together.
  };

  // Without a `chassis`, such as "/redfish/v1/Chassis/1", it is found.
  Redfish(Get get, std::string chassis) : get_(std::move(get)), chassis_(std::move(chassis)) {}

  Power read();

 private:
  void find_meters();

  Get get_;
  std::string chassis_;
  std::vector<std::string> meters_;  // Resources whose readings add up to the chassis's.
  double nodes_ = 1;
};

}  // namespace crossjack
