#pragma once

#include <cmath>

// Alerts compare figures as they print them, so that a row never seems to be on the wrong side of its limit.

namespace crossjack::alerts {

// Rounds half to even, to at most two places. Scaling in long double keeps a value just below a tie from
// rounding as a tie.
inline double rounded(double value, int places = 0) {
  if (places == 0) return std::rint(value);
  const double scale = places == 1 ? 10 : 100;
  return static_cast<double>(std::rint(static_cast<long double>(value) * scale)) / scale;
}

// With one decimal while it is small.
inline double brief(double value, double small = 5) { return rounded(value, value < small ? 1 : 0); }

}  // namespace crossjack::alerts
