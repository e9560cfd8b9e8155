#pragma once

#include <papi.h>

namespace crossjack::roofline {

// Throws an Error if the library or the function is missing.
void* papi_function(const char* name);

// The host's own PAPI, since only that knows the host's processor. These functions, and the fields that we
// use of their arguments, are the same in releases 5 to 7.
struct Libpapi {
// NOLINTBEGIN(bugprone-macro-parentheses): it names a member.
#define CROSSJACK_LOAD(name) \
  decltype(&::PAPI_##name) name = reinterpret_cast<decltype(&::PAPI_##name)>(papi_function("PAPI_" #name))
  // NOLINTEND(bugprone-macro-parentheses)
  CROSSJACK_LOAD(add_named_event);
  CROSSJACK_LOAD(assign_eventset_component);
  CROSSJACK_LOAD(cleanup_eventset);
  CROSSJACK_LOAD(create_eventset);
  CROSSJACK_LOAD(destroy_eventset);
  CROSSJACK_LOAD(get_component_info);
  CROSSJACK_LOAD(library_init);
  CROSSJACK_LOAD(multiplex_init);
  CROSSJACK_LOAD(read);
  CROSSJACK_LOAD(set_multiplex);
  CROSSJACK_LOAD(set_opt);
  CROSSJACK_LOAD(start);
  CROSSJACK_LOAD(stop);
  CROSSJACK_LOAD(strerror);
#undef CROSSJACK_LOAD
};

// Loads and starts the library when first called. Throws an Error that says why it cannot.
const Libpapi& papi();

}  // namespace crossjack::roofline
