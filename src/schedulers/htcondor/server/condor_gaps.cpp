#include "schedulers/htcondor/server/condor_gaps.h"

#include <algorithm>

namespace crossjack {

std::string CondorGaps::cursor(std::size_t number, const char* part) const {
  return fmt::format("condor gap {} {} {}", number, part, schedd_);
}

std::vector<condor::Gap> CondorGaps::slots() const {
  std::vector<condor::Gap> gaps;
  while (const auto to = store_.cursor(cursor(gaps.size(), "to"))) {
    const Timestamp from = store_.cursor(cursor(gaps.size(), "from")).value_or(0);
    const auto cause = static_cast<int>(store_.cursor(cursor(gaps.size(), "cause")).value_or(0));
    gaps.push_back({{from, *to}, static_cast<condor::GapCause>(cause)});
  }
  return gaps;
}

// The end is written last, since it is what makes a slot count.
void CondorGaps::put(std::size_t number, const condor::Gap& gap) {
  store_.put_cursor(cursor(number, "cause"), static_cast<double>(gap.cause));
  store_.put_cursor(cursor(number, "from"), gap.span.from);
  store_.put_cursor(cursor(number, "to"), gap.span.to);
}

std::vector<condor::Gap> CondorGaps::all() const {
  auto gaps = slots();
  std::erase_if(gaps, [](const condor::Gap& gap) { return gap.span.length() == 0; });
  return gaps;
}

void CondorGaps::add(condor::Gap gap) {
  constexpr std::size_t most_gaps = 100;  // The last one grows to take in any more.
  const auto gaps = slots();
  auto slot = std::ranges::find_if(gaps, [&](const condor::Gap& known) {
    return known.cause == gap.cause && known.span.from <= gap.span.to && gap.span.from <= known.span.to;
  });
  if (slot == gaps.end())
    slot = std::ranges::find_if(gaps, [](const condor::Gap& known) { return known.span.length() == 0; });
  if (slot == gaps.end() && gaps.size() == most_gaps) --slot;
  if (slot != gaps.end() && slot->span.length() > 0)
    gap.span = {std::min(gap.span.from, slot->span.from), std::max(gap.span.to, slot->span.to)};
  put(static_cast<std::size_t>(slot - gaps.begin()), gap);
}

void CondorGaps::close_if(const std::function<bool(const condor::Gap&)>& is_filled) {
  const auto gaps = slots();
  for (std::size_t number = 0; number < gaps.size(); ++number)
    if (gaps[number].span.length() > 0 && is_filled(gaps[number])) store_.put_cursor(cursor(number, "to"), 0);
}

}  // namespace crossjack
