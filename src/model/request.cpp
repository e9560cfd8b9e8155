#include "model/request.h"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

namespace crossjack {
namespace {

double round_up(double value, double step) { return std::max(1.0, std::ceil(value / step - 1e-9)) * step; }

}  // namespace

Bytes round_up_memory(Bytes bytes) {
  if (bytes <= 1000 * mebibyte) return round_up(bytes, 100 * mebibyte);
  if (bytes <= 4 * gibibyte) return round_up(bytes, gibibyte / 2);
  return round_up(bytes, bytes <= 64 * gibibyte ? gibibyte : 8 * gibibyte);
}

Seconds round_up_time(Seconds duration) {
  if (duration <= hour) return round_up(duration, 5 * minute);
  return round_up(duration, duration <= 8 * hour ? 30 * minute : hour);
}

Bytes round_up_memory_per_cpu(Bytes bytes) {
  if (bytes <= 200 * mebibyte) return round_up(bytes, 10 * mebibyte);
  if (bytes <= 1000 * mebibyte) return round_up(bytes, 50 * mebibyte);
  return round_up(bytes, bytes <= 4 * gibibyte ? gibibyte / 4 : gibibyte);
}

std::string memory_value(Bytes bytes) {
  if (std::fmod(bytes, gibibyte) == 0) return fmt::format("{:.0f}G", bytes / gibibyte);
  return fmt::format("{:.0f}M", std::ceil(bytes / mebibyte));
}

}  // namespace crossjack
