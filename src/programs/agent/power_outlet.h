#pragma once

#include "collect/tracker/tracker.h"

namespace crossjack {

// Passes the node's metered power on to wrappers, in a file that all may read. A mean over seconds, in whole
// watts, keeps out the side channel for which the kernel hides RAPL from users.
class PowerOutlet {
 public:
  PowerOutlet(std::string path, Seconds interval) : path_(std::move(path)), interval_(interval) {}

  void post(const EnergyBook& energy);

 private:
  std::string path_;
  Seconds interval_;
  Timestamp posted_at_ = 0;
  Figure joules_;  // By then, if the meter was working.
};

}  // namespace crossjack
