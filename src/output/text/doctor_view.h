#pragma once

#include <string>
#include <vector>
#include "model/check.h"

namespace crossjack::views {

std::string checks_text(const std::vector<Check>& checks, bool colour);
std::string checks_json(const std::vector<Check>& checks);

}  // namespace crossjack::views
