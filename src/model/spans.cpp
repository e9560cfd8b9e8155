#include "model/spans.h"

#include <algorithm>

namespace crossjack {

Span Span::within(Span other) const { return {std::max(from, other.from), std::min(to, other.to)}; }

void Spans::add(Span span) {
  if (span.length() <= 0) return;
  const auto first = std::ranges::lower_bound(spans_, span.from, {}, &Span::to);
  auto last = first;
  for (; last != spans_.end() && last->from <= span.to; ++last)
    span = {std::min(span.from, last->from), std::max(span.to, last->to)};
  spans_.insert(spans_.erase(first, last), span);
}

void Spans::remove(Span span) {
  if (span.length() <= 0) return;
  const auto first = std::ranges::upper_bound(spans_, span.from, {}, &Span::to);
  const auto last = std::ranges::lower_bound(spans_, span.to, {}, &Span::from);
  if (first >= last) return;
  const Span before{first->from, span.from};
  const Span after{span.to, std::prev(last)->to};
  spans_.erase(first, last);
  add(before);
  add(after);
}

Seconds Spans::overlap(Span span) const {
  Seconds shared = 0;
  auto each = std::ranges::lower_bound(spans_, span.from, {}, &Span::to);
  for (; each != spans_.end() && each->from < span.to; ++each) shared += each->within(span).length();
  return shared;
}

}  // namespace crossjack
