#pragma once

#include "schedulers/htcondor/node/slot_ad.h"

namespace crossjack {

// Asks this machine's HTCondor, through its own commands. They may be slow, and a failure throws an Error.
class Startd {
 public:
  Startd();

  // Whether those commands were on PATH at the start.
  [[nodiscard]] bool is_installed() const { return is_installed_; }
  std::vector<SlotJob> busy_slots();
  // Empty if HTCondor is set to use no Docker.
  std::string container_name(const std::string& id);

 private:
  bool is_installed_;
  std::string address_file_;  // These two settings are asked for until they have a value.
  std::string docker_;
};

}  // namespace crossjack
