#include "schedulers/htcondor/flat_json.h"

#include <utility>

namespace crossjack::condor {

bool FlatJson::keeps_in_string(char c) {
  constexpr std::size_t longest_string = 8192;
  constexpr std::size_t longest_escape = 6;
  const bool was_escaped = std::exchange(escaped_, !escaped_ && c == '\\');
  if (c == '\n' || (c == '"' && !was_escaped)) {
    in_string_ = false;
    return true;
  }
  ++length_;
  is_cut_ |= length_ > longest_string && (escaped_ || length_ >= last_escape_ + longest_escape);
  if (escaped_) last_escape_ = length_;
  return !is_cut_;
}

std::string FlatJson::pass(std::string_view text) {
  std::string flat;
  flat.reserve(text.size());
  for (const char c : text) {
    bool keeps = depth_ <= 1;
    if (in_string_) {
      keeps &= keeps_in_string(c);
    } else if (depth_ == 0) {
      warned_ |= c == '*';
      if (c == '{') ++depth_;
    } else if (c == '"') {
      in_string_ = true;
      is_cut_ = false;
      length_ = last_escape_ = 0;
    } else if (c == '{' || c == '[') {
      if (++depth_ == 2) flat += "null";
      keeps = false;
    } else if (c == '}' || c == ']') {
      --depth_;
    }
    if (keeps) flat += c;
  }
  return flat;
}

bool FlatJson::take_warning() { return std::exchange(warned_, false); }

}  // namespace crossjack::condor
