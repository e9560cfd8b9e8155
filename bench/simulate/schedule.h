#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/units.h"

namespace crossjack {

inline constexpr Seconds sample_interval = 30;
inline constexpr int jobs_on_a_node = 8;
inline constexpr int cpus_of_a_job = 16;

// Which job runs where and when, so that the agents and sacct agree without talking. Jobs are numbered in the
// order in which they end, and each leaves its place to the one that is `running()` later. All are a day old.
struct Schedule {
  int nodes = 0;
  std::int64_t jobs = 0;  // In all.
  Timestamp first_end = 0;
  double ends_a_second = 0;  // With zero, none ends.

  [[nodiscard]] std::int64_t running() const { return std::int64_t{nodes} * jobs_on_a_node; }
  [[nodiscard]] Timestamp started_at() const { return first_end - day; }

  [[nodiscard]] Timestamp end_of(std::int64_t job) const {
    return ends_a_second > 0 ? first_end + static_cast<double>(job) / ends_a_second
                             : std::numeric_limits<Timestamp>::infinity();
  }

  // When it took its place.
  [[nodiscard]] Timestamp arrival_of(std::int64_t job) const {
    return ends_a_second > 0 ? end_of(job - running()) : started_at();
  }

  [[nodiscard]] std::int64_t ended_by(Timestamp time) const {
    if (ends_a_second <= 0 || time < first_end) return 0;
    return std::min<std::int64_t>(jobs, 1 + std::llround(std::floor((time - first_end) * ends_a_second)));
  }

  static std::int64_t id_of(std::int64_t job) { return first_id + job; }
  static std::uint32_t uid_of(std::int64_t job) { return static_cast<std::uint32_t>(50'000 + job * 7 % 500); }
  [[nodiscard]] std::string node_of(std::int64_t job) const { return fmt::format("n{}", job % nodes); }

  static constexpr std::int64_t first_id = 20'000'000;
};

}  // namespace crossjack
