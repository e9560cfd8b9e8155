#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "base/error.h"
#include "base/units.h"

namespace crossjack {

enum class DateOrder { unknown, day_first, month_first };

// When the clocks go back, a local time names two moments. Otherwise the two are the same.
struct Moments {
  Timestamp earlier = 0;
  Timestamp later = 0;
};

// A date such as 03/04/2025, while nothing has shown which of the two is the month.
class AmbiguousDate : public UsageError {
 public:
  using UsageError::UsageError;
};

// Reads times as programs, spreadsheets and people write them. One without an offset is in this process's
// time zone, by the rules of its own date.
class TimeReader {
 public:
  explicit TimeReader(DateOrder order = DateOrder::unknown) : order_(order) {}

  // Nothing if the text is no time. A date that can be read only one way sets the order for later ones.
  std::optional<Moments> read(std::string_view text);
  [[nodiscard]] DateOrder order() const { return order_; }

 private:
  Moments from_local(std::int64_t wall);

  DateOrder order_;
  std::int64_t steady_day_ = std::numeric_limits<std::int64_t>::min();  // No clock change is near it.
  std::int64_t steady_offset_ = 0;
};

// The value of -S or -E: a date or time, "14:30", "today", "yesterday", "now", "now-2days" or "2d".
// Throws a UsageError that names the option.
Timestamp parse_time_option(std::string_view text, std::string_view option, Timestamp now, DateOrder order);

// Makes the zone this process's. Throws a UsageError if the system does not know it.
void use_time_zone(const std::string& name);

}  // namespace crossjack
