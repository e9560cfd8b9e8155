#include "schedulers/slurm/node/conf_line.h"

#include "base/text.h"

namespace crossjack::slurm {

std::string take_logical_line(std::string_view& text) {
  std::string joined;
  for (bool goes_on = true; goes_on;) {
    const auto line = take_until(text, '\n');
    goes_on = false;
    for (std::size_t i = 0; i < line.size() && line[i] != '#' && !goes_on; ++i) {
      if (line[i] == '\\') {
        const auto next = line.find_first_not_of(" \t\r", ++i);
        goes_on = next == std::string_view::npos || (next > i && line[next] == '#');
      }
      if (!goes_on) joined += line[i];
    }
  }
  return joined;
}

Keys keys_in(std::string_view line) {
  constexpr std::size_t most_keys = 1000;
  Keys keys;
  while (line.find('=') != std::string_view::npos && keys.size() < most_keys) {
    auto key = trim(take_until(line, '='));
    key.remove_prefix(key.find_last_of(" \t") + 1);
    line = trim(line);
    const auto quote = line.starts_with('"') ? line.find('"', 1) : std::string_view::npos;
    keys[to_lower(key)] = quote == std::string_view::npos ? take_word(line) : line.substr(1, quote - 1);
    if (quote != std::string_view::npos) line.remove_prefix(quote + 1);
  }
  return keys;
}

std::string_view value_of(const Keys& keys, std::string_view key) {
  const auto found = keys.find(key);
  return found == keys.end() ? std::string_view() : found->second;
}

}  // namespace crossjack::slurm
