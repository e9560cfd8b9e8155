#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace crossjack {

// Prometheus labels, `name="value",...`, for a series or a query. Values are escaped, so any text is safe.
std::string labels(std::initializer_list<std::pair<std::string_view, std::string_view>> pairs);

}  // namespace crossjack
