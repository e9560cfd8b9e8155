#include "base/json_limits.h"

#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace crossjack {

std::string json_excess(std::string_view text, JsonLimits limits) {
  std::vector<std::size_t> keys;  // Of each array and object that is open.
  std::size_t values = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (c == '\\') ++i;
    } else if (c == '{' || c == '[' || c == ',') {
      if (keys.empty()) values = 0;
      if (c != ',') keys.push_back(0);
      if (keys.size() > limits.depth) return fmt::format("it is nested more than {} deep", limits.depth);
      if (++values > limits.values)
        return fmt::format("it has more than {} values", format_count(limits.values));
    } else if (c == ':' && !keys.empty() && ++keys.back() > limits.keys) {
      return fmt::format("it has an object with more than {} keys", format_count(limits.keys));
    } else if ((c == '}' || c == ']') && !keys.empty()) {
      keys.pop_back();
    }
  }
  return "";
}

std::string_view checked_json(std::string_view text, JsonLimits limits) {
  if (const std::string excess = json_excess(text, limits); !excess.empty()) throw Error("{}", excess);
  return text;
}

std::string_view json_if_within(std::string_view text, JsonLimits limits) {
  return json_excess(text, limits).empty() ? text : "";
}

}  // namespace crossjack
