#pragma once

#include "analysis/report/roofline.h"
#include "output/text/screen.h"

namespace crossjack::views {

// The whole's figures are also at the top.
std::string roofline_json(const Roofline& roofline);
std::string roofline_text(const Roofline& roofline, bool colour);
std::string roofline_page(const Roofline& roofline);

// A few lines for a job's report.
void show_roofline(Screen& screen, const Roofline& roofline);

std::string roofs_json(const std::vector<Roof>& roofs);
// Empty if the text makes no sense.
std::vector<Roof> roofs_from_json(std::string_view text);

}  // namespace crossjack::views
