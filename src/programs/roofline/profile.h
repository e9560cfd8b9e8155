#pragma once

#include "analysis/report/roofline.h"
#include "collect/roofline/papi_events.h"

namespace crossjack::roofline {

struct ProfileRequest {
  std::vector<std::string> command;  // Without one, there are only the roofs.
  bool may_use_papi = true;
  bool may_use_valgrind = true;
  std::vector<EventSet> event_sets = known_event_sets();
  bool measure_anew = false;
};

// Runs the command once, or twice for Valgrind. Throws an Error if it fails or cannot be counted.
Roofline profile(const ProfileRequest& request);

}  // namespace crossjack::roofline
