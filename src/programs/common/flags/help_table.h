#pragma once

#include <CLI/App.hpp>

namespace crossjack {

// A command's help as rows of tab-separated cells, of which deploy/manual makes man pages and completions.
std::string help_table(const CLI::App& app);

}  // namespace crossjack
