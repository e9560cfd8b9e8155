#pragma once

#include "collect/roofline/papi_events.h"

namespace crossjack::roofline {

// Counts for this process, and for all threads and children that it starts from now on.
class PapiCounter {
 public:
  // Uses the first set that works. Throws an Error that says why none does.
  explicit PapiCounter(const std::vector<EventSet>& candidates);
  PapiCounter(const PapiCounter&) = delete;
  PapiCounter& operator=(const PapiCounter&) = delete;
  ~PapiCounter();

  // From any one thread at a time. The figures are not numbers if the counters cannot be read.
  [[nodiscard]] Counts read() const;
  [[nodiscard]] const EventSet& events() const { return events_; }
  [[nodiscard]] bool takes_turns() const { return takes_turns_; }

 private:
  // Returns what went wrong.
  std::string start(const EventSet& set, bool in_turns);
  void drop();

  int handle_;
  EventSet events_;
  bool takes_turns_ = false;
};

}  // namespace crossjack::roofline
