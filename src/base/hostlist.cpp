#include "base/hostlist.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include <arpa/inet.h>
#include "base/text.h"

namespace crossjack {
namespace {

using Names = std::vector<std::string>;
constexpr std::size_t longest_name = 255;

// Plain text, or what one pair of brackets holds.
struct NamePart {
  struct Range {
    std::uint32_t low, high;
    std::size_t width;
  };

  std::string_view text;
  std::vector<Range> ranges;
  std::size_t count = 1;
  std::size_t longest = 0;

  [[nodiscard]] Names choices() const {
    if (ranges.empty()) return {std::string(text)};
    Names numbers;
    for (const Range& range : ranges)
      for (std::uint64_t n = range.low; n <= range.high; ++n)
        numbers.push_back(fmt::format("{:0{}}", n, range.width));
    return numbers;
  }
};

std::optional<NamePart> bracketed_part(std::string_view ranges) {
  NamePart part{.count = 0};
  while (!ranges.empty()) {
    auto range = take_until(ranges, ',');
    const bool single = range.find('-') == std::string_view::npos;
    const auto low_text = take_until(range, '-');
    const auto low = to_number<std::uint32_t>(low_text);
    const auto high = single ? low : to_number<std::uint32_t>(range);
    if (!low || !high || *high < *low || part.count + (*high - *low) >= max_hosts) return std::nullopt;
    part.ranges.push_back({*low, *high, low_text.size()});
    part.count += *high - *low + 1;
    part.longest = std::max({part.longest, low_text.size(), fmt::formatted_size("{}", *high)});
  }
  if (part.ranges.empty()) return std::nullopt;
  return part;
}

struct NamePattern {
  std::vector<NamePart> parts;
  std::size_t count = 0;
};

// Removes one comma-separated pattern from the list, if it stands for at most `most` names.
std::optional<NamePattern> take_pattern(std::string_view& list, std::size_t most) {
  NamePattern pattern;
  std::size_t length = 0;
  while (!list.empty() && list.front() != ',') {
    std::optional<NamePart> part;
    if (list.front() == '[') {
      const auto close = list.find(']');
      if (close == std::string_view::npos) return std::nullopt;
      part = bracketed_part(list.substr(1, close - 1));
      list.remove_prefix(close + 1);
    } else {
      const auto text = list.substr(0, list.find_first_of("[,"));
      part = NamePart{.text = text, .longest = text.size()};
      list.remove_prefix(text.size());
    }
    if (!part) return std::nullopt;
    pattern.count = std::max<std::size_t>(pattern.count, 1) * part->count;
    length += part->longest;
    if (pattern.count > most || length > longest_name) return std::nullopt;
    pattern.parts.push_back(std::move(*part));
  }
  take_until(list, ',');
  return pattern;
}

struct NumberedName {
  std::string_view stem;
  std::string_view digits;

  explicit NumberedName(std::string_view name)
      : stem(name.substr(0, name.find_last_not_of("0123456789") + 1)), digits(name.substr(stem.size())) {}
};

bool follows(std::string_view digits, std::string_view previous) {
  const auto number = to_number<std::uint32_t>(previous);
  return number && digits == fmt::format("{:0{}}", std::uint64_t{*number} + 1, previous.size());
}

}  // namespace

std::optional<Names> expand_hostlist(std::string_view list) {
  Names names;
  while (!list.empty()) {
    const std::size_t first = names.size();
    const auto pattern = take_pattern(list, max_hosts - first);
    if (!pattern) return std::nullopt;
    names.resize(first + pattern->count);
    std::size_t alike = pattern->count;  // So many names in a row share their choice.
    for (const NamePart& part : pattern->parts) {
      const Names choices = part.choices();
      alike /= choices.size();
      for (std::size_t i = 0; i < pattern->count; ++i)
        names[first + i] += choices[i / alike % choices.size()];
    }
  }
  return names;
}

std::optional<std::size_t> count_hosts(std::string_view list) {
  std::size_t count = 0;
  while (!list.empty()) {
    const auto pattern = take_pattern(list, max_hosts - count);
    if (!pattern) return std::nullopt;
    count += pattern->count;
  }
  return count;
}

std::string compress_hostlist(const Names& names) {
  Names patterns;
  for (std::size_t i = 0; i < names.size();) {
    const std::size_t begin = i;
    const auto stem = NumberedName(names[i]).stem;
    const auto digits_at = [&](std::size_t at) {
      const NumberedName name(at < names.size() ? std::string_view(names[at]) : "");
      return name.stem == stem ? name.digits : std::string_view();
    };
    Names ranges;
    while (!digits_at(i).empty()) {
      const std::size_t low = i;
      while (follows(digits_at(i + 1), digits_at(i))) ++i;
      ranges.push_back(i == low ? std::string(digits_at(i))
                                : fmt::format("{}-{}", digits_at(low), digits_at(i)));
      ++i;
    }
    if (i == begin) ++i;
    patterns.push_back(i - begin == 1 ? names[begin] : fmt::format("{}[{}]", stem, join(ranges, ",")));
  }
  return join(patterns, ",");
}

std::string some_hosts(const std::vector<std::string>& names) {
  constexpr std::size_t longest = 40;
  const std::string list = compress_hostlist(names);
  return list.size() <= longest || names.size() == 1
             ? list
             : fmt::format("{} and {}", names.front(),
                           count_of(static_cast<double>(names.size() - 1), "other node"));
}

std::string_view short_host_name(std::string_view name) {
  const auto label = name.substr(0, name.find('.'));
  return all_digits(label) ? name : label;  // An address stays whole.
}

bool is_loopback_name(std::string_view host) {
  in_addr address{};
  return to_lower(host) == "localhost" || host == "::1" || host == "[::1]" ||
         (host.starts_with("127.") && ::inet_pton(AF_INET, std::string(host).c_str(), &address) == 1);
}

}  // namespace crossjack
