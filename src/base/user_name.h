#pragma once

#include <string_view>
#include "base/text.h"

namespace crossjack {

// Whether text from a credential or a header can name one user. A repeated header is joined by commas, and
// must not pass for either of its values.
inline bool is_user_name(std::string_view name) {
  return !name.empty() && name.size() <= 256 && name.find_first_of(", ") == std::string_view::npos &&
         printable(name) == name;
}

}  // namespace crossjack
