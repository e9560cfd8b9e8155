#pragma once

#include <string>
#include <vector>

#include "collect/roofline/counts.h"

namespace crossjack::roofline {

struct Event {
  std::string name;
  Counts each;  // What one of it stands for.
};

struct EventSet {
  std::vector<std::string> pmus;  // libpfm's names for the processors that it is meant for.
  std::vector<Event> events;
  bool tells_precision = false;
  bool tells_width = false;
};

// The first whose events can all be added is this processor's.
std::vector<EventSet> known_event_sets();

// From two lists such as "PAPI_DP_OPS,PAPI_SP_OPS" and "PAPI_L3_TCM*64". Throws a UsageError.
EventSet typed_event_set(std::string_view flop_events, std::string_view byte_events);

}  // namespace crossjack::roofline
