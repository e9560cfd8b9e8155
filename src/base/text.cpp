#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <locale>
#include <numeric>
#include <utility>

namespace crossjack {

bool all_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) parts.push_back(take_until(text, separator));
  return parts;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::format("{}", fmt::join(items, separator));
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower)
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  return lower;
}

std::string to_upper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper)
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  return upper;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i)
      diagonal = std::exchange(
          row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == to[i - 1] ? 0 : 1)}));
  }
  return row.back();
}

std::string count_of(double count, std::string_view noun) {
  return fmt::format("{:.0f} {}{}", count, noun, count == 1 ? "" : "s");
}

namespace {

struct Character {
  wchar_t code;
  std::size_t bytes;
  int columns;
};

// Before glibc 2.35, a host may have no UTF-8 locale. Combining marks then count as a column each.
std::optional<Character> first_character_without_locale(std::string_view text) {
  const auto& decoder =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* const start = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* end = start;
  char32_t code = 0;
  char32_t* written = &code;
  std::mbstate_t state{};
  decoder.in(state, start, start + text.size(), end, &code, &code + 1, written);
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool is_control = code < 0xa0 || code == 0x2028 || code == 0x2029;
  if (written == &code || is_surrogate || is_control) return std::nullopt;
  const auto bytes = static_cast<std::size_t>(end - start);
  const bool is_wide = fmt::formatted_size("{:2}", text.substr(0, bytes)) == bytes;  // It needs no padding.
  return Character{static_cast<wchar_t>(code), bytes, is_wide ? 2 : 1};
}

// Decodes as UTF-8 whatever the process's locale is.
std::optional<Character> first_character(std::string_view text) {
  if (static_cast<unsigned char>(text.front()) < 0x80) return Character{text.front(), 1, 1};
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) return first_character_without_locale(text);
  auto* const previous = uselocale(utf8);
  wchar_t code = 0;
  std::mbstate_t state{};
  const std::size_t bytes = std::mbrtowc(&code, text.data(), text.size(), &state);
  const int columns = wcwidth(code);
  uselocale(previous);
  if (bytes > text.size() || columns < 0) return std::nullopt;
  return Character{code, bytes, columns};
}

bool steers_terminal(wchar_t code) {
  return code < 0x20 || code == 0x7f || (code >= 0x202a && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(text);
  std::string safe;
  while (!text.empty()) {
    const auto character = first_character(text);
    if (character && !steers_terminal(character->code)) {
      safe += text.substr(0, character->bytes);
      text.remove_prefix(character->bytes);
      continue;
    }
    safe += text.front() == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    text.remove_prefix(1);
  }
  return safe;
}

Prefix fitting_prefix(std::string_view text, std::size_t columns) {
  Prefix prefix;
  while (prefix.bytes < text.size()) {
    const auto next = first_character(text.substr(prefix.bytes)).value_or(Character{0, 1, 1});
    const auto wider = prefix.columns + static_cast<std::size_t>(next.columns);
    if (wider > columns) break;
    prefix = {prefix.bytes + next.bytes, wider};
  }
  return prefix;
}

}  // namespace crossjack
