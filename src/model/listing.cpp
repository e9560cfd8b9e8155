#include "model/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/run.h"

namespace crossjack {
namespace {

// Of the parts that have the usual rating, the one that left most idle.
const Listing& typical_of(std::span<const Listing> parts) {
  std::map<std::string_view, std::size_t> counts;
  for (const Listing& part : parts) ++counts[part.rating];
  return *std::ranges::max_element(parts, {}, [&](const Listing& part) {
    return std::tuple(part.rating != rating::unrated, counts[part.rating], part.amounts.idle_gpu_hours(),
                      part.amounts.idle_core_hours());
  });
}

}  // namespace

void Amounts::operator+=(const Amounts& more) {
  for (const auto amount : all_amounts) this->*amount += more.*amount;
}

Listing whole_of(std::span<const Listing> parts) {
  const Listing& telling = *std::ranges::min_element(
      parts, {}, [](const Listing& part) { return rank_in_group(part.state, part.ended_at.has_value()); });
  Listing whole = telling;
  whole.key = std::exchange(whole.parent, 0);
  whole.parts = std::ssize(parts);
  whole.raw_id = group_of(telling.id);
  if (parts.size() > 1 || whole.id.ends_with(']')) whole.id = whole.raw_id;
  if (parts.size() == 1) return whole;
  whole.amounts = {};
  for (const Listing& part : parts) {
    whole.submitted_at = std::min(whole.submitted_at, part.submitted_at);
    lower_to(whole.started_at, part.started_at);
    if (whole.ended_at) raise_to(whole.ended_at, part.ended_at);
    for (const auto figure : {&Listing::elapsed_seconds, &Listing::cpus, &Listing::gpus})
      raise_to(whole.*figure, part.*figure);
    whole.amounts += part.amounts;
  }
  const Listing& typical = typical_of(parts);
  const bool some_failed = whole.amounts.failed_jobs > 0;
  whole.rating = some_failed ? rating::failed : typical.rating;
  whole.verdict = some_failed
                      ? fmt::format("{:.0f} of its {} parts failed.", whole.amounts.failed_jobs, parts.size())
                      : fmt::format("{}: {}", typical.id, typical.verdict);
  return whole;
}

std::map<std::int64_t, Amounts> amounts_by_day(const Listing& job) {
  constexpr Seconds longest_spread = 400 * day;
  constexpr Timestamp latest = 1e11;
  const Timestamp until = std::clamp(job.counted_until, 0.0, latest);
  const Timestamp from = std::clamp(job.started_at.value_or(until), until - longest_spread, until);
  const auto last = static_cast<std::int64_t>(until / day);
  std::map<std::int64_t, Amounts> days;
  for (auto number = static_cast<std::int64_t>(from / day); number <= last; ++number) {
    const Timestamp midnight = static_cast<double>(number) * day;
    const double share =
        ratio(std::min(until, midnight + day) - std::max(from, midnight), until - from).value_or(1);
    Amounts& amounts = days[number];
    for (const auto amount : all_amounts) amounts.*amount = job.amounts.*amount * share;
    amounts.jobs = number == last ? job.amounts.jobs : 0;
    amounts.failed_jobs = number == last ? job.amounts.failed_jobs : 0;
  }
  return days;
}

}  // namespace crossjack
