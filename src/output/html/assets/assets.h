#pragma once

#include <string_view>

// What web/build.js makes.

namespace crossjack::assets {

std::string_view portal_page();
std::string_view script();
std::string_view styles();
std::string_view icon();
std::string_view job_page();  // For views::report_page.

}  // namespace crossjack::assets
