#pragma once

#include <optional>

#include "model/sample.h"

namespace crossjack {

struct Moment {
  Timestamp now = 0;
  // The time since a metric's last reading counts as measured only if that reading is this recent.
  // Otherwise totals still advance, and the timeline has a gap.
  Timestamp measured_since = 0;
  // When the job's counters were zero, if that was seen.
  std::optional<Timestamp> origin;
};

// Adds a sample to a tally, and to its timelines if it has any. A gauge is taken to keep its value
// until the next reading.
void accumulate(Tally& tally, Timelines* timelines, const Sample& sample, const Moment& moment);

// Adds what is known of a span that has just passed: a gauge's mean over it, or a counter's increase.
void record_span(Tally& tally, Timelines& timelines, Metric metric, Span span, double value,
                 std::uint32_t gpu = 0);

// In bytes a second, if memory has risen steadily over the last eighth of the job or the last half.
Figure memory_growth_in(const Timelines& timelines);

}  // namespace crossjack
