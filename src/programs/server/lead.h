#pragma once

#include "programs/server/chores.h"
#include "store/sql/store.h"

namespace crossjack {

// Runs the chores that a site needs only once, for as long as this server is the one that leads.
class Lead {
 public:
  Lead(Store& store, Health& health, std::function<void(Chores&)> add_chores)
      : store_(store), health_(health), add_chores_(std::move(add_chores)) {}

  // From one thread, every few seconds. Takes the lead if nobody has it, or makes sure that it still has it.
  void keep();

 private:
  Store& store_;
  Health& health_;
  std::function<void(Chores&)> add_chores_;
  std::unique_ptr<Claim> claim_;
  std::optional<Chores> chores_;  // They end before the claim does.
};

}  // namespace crossjack
