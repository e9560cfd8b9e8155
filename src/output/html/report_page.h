#pragma once

#include <string>
#include <string_view>

#include "model/report.h"

namespace crossjack::views {

// The portal's job page as one file. `shell` is web/job.html, with its script and styles in it.
std::string report_page(const Report& job, std::string_view shell);

}  // namespace crossjack::views
