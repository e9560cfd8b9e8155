#pragma once

namespace crossjack::views {

// How much of a report its JSON has.
enum class Detail {
  summary,  // Without the tables of metrics and cores, and without the nodes, steps and timelines of parts.
  full,
  page,  // A summary with the timelines of its nodes and GPUs, and the words of the text report.
};

}  // namespace crossjack::views
