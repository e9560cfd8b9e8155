#pragma once

#include "model/run.h"

namespace crossjack {

// A user is known by uid where both sides have one, and otherwise by name.
struct Owner {
  std::string name;
  std::optional<std::uint32_t> uid;

  [[nodiscard]] bool owns(const Run& run) const {
    return uid && run.uid ? uid == run.uid : !name.empty() && name == run.user;
  }
};

}  // namespace crossjack
