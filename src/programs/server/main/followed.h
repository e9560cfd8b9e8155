#pragma once

#include "base/config/settings.h"
#include "programs/server/scheduler_poller.h"

// Whom the settings tell the server to follow.

namespace crossjack {

std::vector<std::string> clusters_in(const Settings& settings);
Schedulers schedulers_in(const Settings& settings);

}  // namespace crossjack
