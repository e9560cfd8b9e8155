#include "collect/roofline/papi_counter.h"

#include <cmath>

#include "base/error.h"
#include "collect/roofline/libpapi.h"

namespace crossjack::roofline {

// papi_avail lists events that cannot be added, so only trying tells.
std::string PapiCounter::start(const EventSet& set, bool in_turns) {
  drop();
  int result = papi().create_eventset(&handle_);
  if (result == PAPI_OK) result = papi().assign_eventset_component(handle_, 0);
  PAPI_option_t option{};
  option.inherit = {handle_, PAPI_INHERIT_ALL};
  if (result == PAPI_OK) result = papi().set_opt(PAPI_INHERIT, &option);
  if (result == PAPI_OK && in_turns) result = papi().set_multiplex(handle_);
  if (result != PAPI_OK) return papi().strerror(result);
  for (const Event& event : set.events)
    if (result = papi().add_named_event(handle_, event.name.c_str()); result != PAPI_OK)
      return fmt::format("{}: {}", event.name, papi().strerror(result));
  result = papi().start(handle_);
  return result == PAPI_OK ? "" : papi().strerror(result);
}

PapiCounter::PapiCounter(const std::vector<EventSet>& candidates) : handle_(PAPI_NULL) {
  papi().multiplex_init();
  const PAPI_component_info_t* const cpu = papi().get_component_info(0);
  std::string problem;
  for (const EventSet& set : candidates) {
    // Events that do not take turns must all fit on the counters at once. Every processor in the table has
    // at least four.
    takes_turns_ = set.events.size() > 4;
    events_ = set;
    if (problem = start(set, takes_turns_); problem.empty()) return;
  }
  drop();
  if (cpu != nullptr && cpu->disabled_reason[0] != '\0') throw Error("{}", cpu->disabled_reason);
  throw Error("{}", candidates.size() == 1 ? problem : "no set of FLOP and memory events can be added");
}

void PapiCounter::drop() {
  if (handle_ == PAPI_NULL) return;
  papi().stop(handle_, nullptr);
  papi().cleanup_eventset(handle_);
  papi().destroy_eventset(&handle_);
  handle_ = PAPI_NULL;
}

PapiCounter::~PapiCounter() { drop(); }

Counts PapiCounter::read() const {
  std::vector<long long> values(events_.events.size());  // NOLINT(google-runtime-int)
  const bool is_read = papi().read(handle_, values.data()) == PAPI_OK;
  Counts counts;
  for (std::size_t i = 0; i < values.size(); ++i)
    counts.add(events_.events[i].each, is_read ? static_cast<double>(values[i]) : std::nan(""));
  return counts;
}

}  // namespace crossjack::roofline
