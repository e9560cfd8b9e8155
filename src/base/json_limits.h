#pragma once

#include <string>
#include <string_view>

namespace crossjack {

// A limit on bytes does not bound a JSON parser: it recurses, and a value of two bytes can take a hundred.
struct JsonLimits {
  std::size_t depth = 0;
  std::size_t values = 1'000'000;  // In one document.
  std::size_t keys = values;  // In one object. Where their order is kept, each is compared with all others.
};

// The limit that a text of one or more documents goes past, as in "it is nested more than 8 deep". Empty if
// there is none.
std::string json_excess(std::string_view text, JsonLimits limits);

// Gives the text back, or throws that as an Error.
std::string_view checked_json(std::string_view text, JsonLimits limits);

// Gives the text back, or else one that no parser takes.
std::string_view json_if_within(std::string_view text, JsonLimits limits);

}  // namespace crossjack
