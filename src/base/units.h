#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

namespace crossjack {

using Seconds = double;
using Timestamp = double;  // Seconds since the Unix epoch.
using Bytes = double;      // Exact up to 8 PiB.

// A figure that may be unknown. Unknown is never stored as zero.
using Figure = std::optional<double>;

inline constexpr Bytes kibibyte = 1024;
inline constexpr Bytes mebibyte = 1024 * kibibyte;
inline constexpr Bytes gibibyte = 1024 * mebibyte;
inline constexpr Seconds minute = 60;
inline constexpr Seconds hour = 60 * minute;
inline constexpr Seconds day = 24 * hour;

// Unknown only when both are.
void add_to(Figure& sum, Figure term);
void raise_to(Figure& highest, Figure candidate);
void lower_to(Figure& lowest, Figure candidate);

// Unknown when either is, or when the whole is not positive.
Figure ratio(Figure part, Figure whole);

// Unknown when either is.
Figure product(Figure left, Figure right);

// "4G", "1.5 TiB", "512mb". Every multiple is binary, as in Slurm. A bare number counts `bare_unit`s.
std::optional<Bytes> parse_size(std::string_view text, Bytes bare_unit = 1);

// "90", "30m", "2 hours", "1.5d". A bare number counts seconds.
std::optional<Seconds> parse_length_of_time(std::string_view text);

std::string format_bytes(Bytes bytes);          // "1.5 GiB"
std::string format_duration(Seconds duration);  // "3h 05m"
std::string format_count(std::size_t count);    // "12,345"
std::string format_amount(double amount);       // "0.004", "1.5", "12,345"
std::string format_energy(double watt_hours);   // "412 Wh", "1.3 kWh"
std::string format_mass(double grams);          // "85 g", "1.2 kg"
std::string format_money(double amount);        // "0.35", "1,234"
std::string format_percent(double share);       // "42%"; "0%" and "100%" only when close to exact

}  // namespace crossjack
