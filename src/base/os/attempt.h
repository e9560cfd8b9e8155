#pragma once

#include <exception>
#include <string_view>

#include "base/os/log.h"

namespace crossjack {

// Does the work, and logs what it throws: an exception that left a thread would end the program.
// `what` completes "cannot ...". Returns whether the work succeeded.
template <class Work>
bool attempt(std::string_view what, const Work& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    log_sparingly("cannot {}: {}", what, error.what());
    return false;
  }
}

}  // namespace crossjack
