#pragma once

#include <string>

#include "model/report.h"

namespace crossjack::views {

// A whole page with no scripts, images or style sheets, so that mail programs show it as it is.
std::string report_html(const Report& job);

}  // namespace crossjack::views
