#pragma once

#include <string>
#include <unordered_map>

#include "base/units.h"

namespace crossjack::alerts {

// The summaries that Jobstats has put in its own MariaDB since then, by "CLUSTER RAW_ID". It takes the
// connection from the config.py in that folder, and runs python3 and mysql. Throws an Error.
std::unordered_map<std::string, std::string> external_summaries(const std::string& jobstats_folder,
                                                                Timestamp since);

}  // namespace crossjack::alerts
