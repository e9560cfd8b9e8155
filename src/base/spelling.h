#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>

#include "base/text.h"

// Names as people type them: letter case makes no difference, nor does a dash for an underscore.

namespace crossjack {

// In lower case, with that separator between its words. A name that is far too long is cut.
inline std::string spelt_with(char separator, std::string_view name) {
  std::string plain = to_lower(name.substr(0, 200));
  std::ranges::replace(plain, separator == '-' ? '_' : '-', separator);
  return plain;
}

// The known name to suggest in "did you mean". There must be at least one.
template <class NameOf = std::identity>
std::string_view nearest_name(std::string_view typed, const auto& known, NameOf name_of = {}) {
  const std::string plain = spelt_with('-', typed);
  return std::invoke(name_of, *std::ranges::min_element(known, {}, [&](const auto& each) {
                       return edit_distance(plain, spelt_with('-', std::invoke(name_of, each)));
                     }));
}

}  // namespace crossjack
