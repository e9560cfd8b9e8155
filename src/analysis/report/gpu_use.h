#pragma once

#include "analysis/report/coverage.h"
#include "model/report.h"

namespace crossjack {

// A card is read a moment after its job begins, and seconds before the job's latest sample.
inline constexpr Seconds unread_gpu_edges = 8;

// The report's GPUs from what agents measured, with their series in its timeline. `running` leaves out any
// suspension. Returns false if cards were left out or are in doubt. A Jobstats summary may have been made
// from the same cards, so it is then no better.
bool take_measured_gpus(Report& run, const MeasuredRun& measured, const RunCoverage& coverage,
                        Seconds running);

// Takes away the coverage on which every finding, alert and cancellation rests, and says why.
void put_gpus_in_doubt(Report& run);

// Sets the figures for all GPUs from those of the cards.
void sum_up_cards(GpuUse& gpu);

// The whole cards that a run is charged for. Where accounting has none, those that it was seen to hold.
Figure gpus_held(const Run& record, const Report& run);

// Over the parts of a job, or the runs of one.
GpuUse total_gpu_use(const std::vector<Report>& members);

}  // namespace crossjack
