#pragma once

#include <vector>

#include "base/units.h"

namespace crossjack {

struct Span {
  Timestamp from = 0;
  Timestamp to = 0;

  [[nodiscard]] Seconds length() const { return to > from ? to - from : 0; }
  [[nodiscard]] Span within(Span other) const;
  bool operator==(const Span&) const = default;
};

// A set of moments, kept as ordered spans that do not touch.
class Spans {
 public:
  void add(Span span);
  void remove(Span span);
  [[nodiscard]] Seconds overlap(Span span) const;
  [[nodiscard]] const std::vector<Span>& list() const { return spans_; }

 private:
  std::vector<Span> spans_;
};

}  // namespace crossjack
