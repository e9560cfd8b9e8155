#pragma once

#include <fmt/chrono.h>

#include "base/units.h"

// A time as fmt prints it. The C library fails on absurd ones, so those stop at the years 1970 and 9999.

namespace crossjack {

inline std::time_t calendar_seconds(Timestamp time) {
  constexpr Timestamp latest = 253'402'128'000;
  return time > 0 ? static_cast<std::time_t>(time < latest ? time : latest) : 0;
}

inline std::tm local_calendar(Timestamp time) { return fmt::localtime(calendar_seconds(time)); }
inline std::tm utc_calendar(Timestamp time) { return fmt::gmtime(calendar_seconds(time)); }

inline std::string local_minute(Timestamp time) {
  return fmt::format("{:%Y-%m-%d %H:%M}", local_calendar(time));
}

}  // namespace crossjack
