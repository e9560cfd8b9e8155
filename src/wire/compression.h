#pragma once

#include <string>
#include <string_view>

namespace crossjack::wire {

inline constexpr std::size_t max_expanded_bytes = 16 << 20;

// One zstd frame, with a checksum.
std::string compress(std::string_view bytes);

// Throws an Error if the frame is damaged or would exceed max_expanded_bytes.
std::string expand(std::string_view frame);

}  // namespace crossjack::wire
