#pragma once

#include <string_view>

namespace crossjack {

// Sets this process's name, and replaces its command line with the name and the details, cut to the length
// of the old one. Only root can still see which program it runs.
void set_process_title(const char* name, std::string_view details);

}  // namespace crossjack
