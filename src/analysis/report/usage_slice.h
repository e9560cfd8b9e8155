#pragma once

#include "model/node_usage.h"

namespace crossjack {

// Cuts a usage at a time within its life, returns the earlier piece and leaves the later one. Totals are
// divided by the timelines, and still add up exactly. Both pieces keep the peaks, and a step stays whole
// with the piece in which it started.
NodeUsage slice_off_start(NodeUsage& usage, Timestamp site_time);

}  // namespace crossjack
