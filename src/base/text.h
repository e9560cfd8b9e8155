#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace crossjack {

constexpr bool is_space(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

// Removes the text up to the first separator, and the separator, and returns the former.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const auto end = text.find(separator);
  const auto head = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return head;
}

// Removes and returns the next blank-separated word; empty when none is left.
constexpr std::string_view take_word(std::string_view& text) {
  std::size_t begin = 0;
  while (begin < text.size() && is_space(text[begin])) ++begin;
  std::size_t end = begin;
  while (end < text.size() && !is_space(text[end])) ++end;
  const auto word = text.substr(begin, end - begin);
  text.remove_prefix(end);
  return word;
}

constexpr std::string_view word_at(std::string_view text, int index) {
  for (; index > 0; --index) take_word(text);
  return take_word(text);
}

constexpr std::optional<std::string_view> after_prefix(std::string_view text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return std::nullopt;
  return text.substr(prefix.size());
}

// Windows' editors and spreadsheets put it at the start of a UTF-8 file.
inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

constexpr std::string_view without_bom(std::string_view text) {
  return after_prefix(text, byte_order_mark).value_or(text);
}

// The whole text as one finite number, or nothing.
template <class Number>
std::optional<Number> to_number(std::string_view text) {
  Number value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  if constexpr (std::is_floating_point_v<Number>) {
    if (!std::isfinite(value)) return std::nullopt;
  }
  return value;
}

bool all_digits(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& items, std::string_view separator);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
std::size_t edit_distance(std::string_view from, std::string_view to);

// "1 node", "2 nodes".
std::string count_of(double count, std::string_view noun);

// Text that is safe on a terminal or in a log line: control characters, direction overrides and bytes
// that are not UTF-8 are written as escapes.
std::string printable(std::string_view text);

// The longest start of a printable text that takes at most `columns` on a terminal.
struct Prefix {
  std::size_t bytes = 0;
  std::size_t columns = 0;
};
Prefix fitting_prefix(std::string_view text, std::size_t columns);

}  // namespace crossjack
