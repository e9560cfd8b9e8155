#pragma once

#include <string>
#include <string_view>

namespace crossjack {

enum class Packing { quickest = 1, smallest = 9 };  // zlib's levels.

std::string gzip(std::string_view bytes, Packing packing);

// Throws an Error if it is damaged or would exceed the limit.
std::string gunzip(std::string_view packed, std::size_t limit_mib);

}  // namespace crossjack
