#include "base/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace crossjack {

void add_to(Figure& sum, Figure term) {
  if (term) sum = sum.value_or(0) + *term;
}

void raise_to(Figure& highest, Figure candidate) {
  if (candidate && (!highest || *candidate > *highest)) highest = candidate;
}

void lower_to(Figure& lowest, Figure candidate) {
  if (candidate && (!lowest || *candidate < *lowest)) lowest = candidate;
}

Figure product(Figure left, Figure right) { return left && right ? Figure(*left * *right) : std::nullopt; }

Figure ratio(Figure part, Figure whole) {
  if (!part || !whole || *whole <= 0) return std::nullopt;
  const double quotient = *part / *whole;
  return std::isfinite(quotient) ? Figure(quotient) : std::nullopt;
}

std::optional<Bytes> parse_size(std::string_view text, Bytes bare_unit) {
  text = trim(text);
  const auto digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = to_number<double>(text.substr(0, digits));
  if (!number) return std::nullopt;
  const auto times = [&](Bytes unit) {
    return *number * unit <= 1e18 ? Figure(std::round(*number * unit)) : std::nullopt;
  };
  const std::string suffix = to_lower(trim(text.substr(digits)));
  if (suffix.empty()) return times(bare_unit);
  if (suffix == "b") return times(1);
  const auto power = std::string_view("kmgtp").find(suffix.front());
  const auto rest = std::string_view(suffix).substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return std::nullopt;
  return times(std::pow(kibibyte, power + 1));
}

std::optional<Seconds> parse_length_of_time(std::string_view text) {
  const auto digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = to_number<double>(text.substr(0, digits));
  const std::string unit = to_lower(trim(text.substr(digits)));
  for (const auto& [name, length] : std::to_array<std::pair<std::string_view, Seconds>>(
           {{"seconds", 1}, {"minutes", minute}, {"hours", hour}, {"days", day}, {"weeks", 7 * day}}))
    if (number && *number < 1e9 && name.starts_with(unit)) return *number * length;
  return std::nullopt;
}

std::string format_bytes(Bytes bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= kibibyte;
  const bool whole = unit == 0 || bytes >= 99.95 || bytes == std::floor(bytes);
  return fmt::format("{:.{}f} {}", bytes, whole ? 0 : 1, units[unit]);
}

std::string format_duration(Seconds duration) {
  if (duration < 9.995 && duration != std::floor(duration)) return fmt::format("{:.2f}s", duration);
  const auto seconds = std::llround(std::min(duration, 1e18));
  if (seconds < 60) return fmt::format("{}s", seconds);
  const auto two_units = [](long long large, char large_unit, long long small, char small_unit) {
    if (small == 0) return fmt::format("{}{}", large, large_unit);
    return fmt::format("{}{} {:02}{}", large, large_unit, small, small_unit);
  };
  if (seconds < 3600) return two_units(seconds / 60, 'm', seconds % 60, 's');
  if (seconds < 86400) return two_units(seconds / 3600, 'h', seconds / 60 % 60, 'm');
  return two_units(seconds / 86400, 'd', seconds / 3600 % 24, 'h');
}

std::string format_count(std::size_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3;) digits.insert(end -= 3, 1, ',');
  return digits;
}

std::string format_amount(double amount) {
  if (amount < 0.001) return amount > 0 ? "<0.001" : "0";
  if (amount < 9.95) return fmt::format("{:.{}f}", amount, amount < 0.0095 ? 3 : amount < 0.95 ? 2 : 1);
  return format_count(static_cast<std::size_t>(std::round(std::min(amount, 1e18))));
}

std::string format_energy(double watt_hours) {
  if (watt_hours < 999.5) return format_amount(watt_hours) + " Wh";
  return watt_hours < 999.5e3 ? format_amount(watt_hours / 1e3) + " kWh"
                              : format_amount(watt_hours / 1e6) + " MWh";
}

std::string format_money(double amount) {
  if (amount > 0 && amount < 0.005) return "<0.01";
  return amount < 999.5 ? fmt::format("{:.2f}", amount) : format_amount(amount);
}

std::string format_mass(double grams) {
  if (grams < 999.5) return format_amount(grams) + " g";
  return grams < 999.5e3 ? format_amount(grams / 1e3) + " kg" : format_amount(grams / 1e6) + " t";
}

std::string format_percent(double share) {
  if (share > 0 && share < 0.005) return "<1%";
  return fmt::format("{:.0f}%", share < 0.999 ? std::min(share, 0.99) * 100 : share * 100);
}

}  // namespace crossjack
