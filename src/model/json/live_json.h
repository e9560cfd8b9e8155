#pragma once

#include <string>
#include <string_view>

#include "model/live.h"

namespace crossjack::views {

// Reading throws an Error if the text is not such JSON.
std::string live_view_json(const LiveView& view);
LiveView live_view_from_json(std::string_view text);

// On one line, without its ending.
std::string live_node_json(const LiveNode& node);
LiveNode live_node_from_json(std::string_view text);

}  // namespace crossjack::views
