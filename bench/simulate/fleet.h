#pragma once

#include "base/net/http.h"
#include "base/net/site_key.h"
#include "schedule.h"

namespace crossjack {

// Runs an agent for each node against a server on loopback, until the standard input ends. Prints "ready"
// once all have reported, and then answers each line of input with a line of JSON on the time since the last.
void run_fleet(const http::Url& server, const SiteKey& key, const Schedule& schedule);

}  // namespace crossjack
