#pragma once

#include <span>
#include <string>
#include <string_view>

namespace crossjack::wire {

inline constexpr std::size_t max_expanded_bytes = 16 << 20;

// One zstd frame, with a checksum.
std::string compress(std::string_view bytes);

enum class Effort { quick = 1, thorough = 5 };  // zstd's levels.

// The same for the parts joined, each with a code of its own.
std::string compress_parts(std::span<const std::string> parts, Effort effort);

// Throws an Error if the frame is damaged or would exceed max_expanded_bytes.
std::string expand(std::string_view frame);

}  // namespace crossjack::wire
