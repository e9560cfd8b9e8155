#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/gpu_signs.h"

namespace crossjack::findings {
namespace {

std::optional<Finding> find_smaller_gpu(const Case& given) {
  constexpr Bytes smallest_large_card = 20 * gibibyte;
  const Report& job = given.job;
  const auto low = low_gpu_use(given);
  // MIG slices cannot work together, and a job that has not ended may need more yet.
  if (!low || job.gpu.allocated != 1.0 || job.state != JobState::completed) return std::nullopt;
  const GpuCard& card = job.gpu.cards.front();
  if (!card.memory_peak_bytes || !card.memory_total_bytes) return std::nullopt;
  // A part of a card has about as large a share of its computing as of its memory.
  const Bytes total = *card.memory_total_bytes;
  const Bytes needed =
      std::max(*card.memory_peak_bytes * given.limits[limit::memory_headroom], low->utilization * total);
  std::optional<std::pair<Bytes, std::string>> best;
  for (const auto& [type, memory] : given.limits.smaller_gpus)
    if (!job.scheduler->has_slots && memory >= needed && memory <= 0.6 * total &&
        (!best || memory < best->first))
      best = {memory, type};
  const bool has_no_list = given.limits.smaller_gpus.empty() || job.scheduler->has_slots;
  if (!best && !(has_no_list && card.slice.empty() && total >= smallest_large_card && needed <= total / 4))
    return std::nullopt;

  const Bytes enough = best ? best->first : total / 4;
  return Finding{
      .headline = "A smaller GPU would do.",
      .evidence = fmt::format("{}, and it needed {} of its {}.", low->evidence,
                              format_bytes(*card.memory_peak_bytes), format_bytes(total)),
      .message =
          best
              ? fmt::format("A {} has {}, and the queue for it may be shorter.", best->second,
                            format_bytes(enough))
              : "Ask for a smaller card or a MIG slice if the cluster has them, or run several such cases on the card at once.",
      .request = best ? Request{.gpus = 1, .gpu_type = best->second} : Request{},
      .cost = {.estimate = true, .gpu_hours = (1 - enough / total) * given.hours()}};
}

}  // namespace

constinit const Rule smaller_gpu{
    .name = "smaller-gpu",
    .help =
        "The job completed with its one GPU under 40% busy (`advice.low_gpu_utilization`), and its GPU memory and load fit a smaller card (`advice.smaller_gpus`). Without that list, they must fit a quarter of a card of 20 GiB or more.",
    .about = Topic::gpu_use,
    .explains = Topic::gpu_use,
    .find = find_smaller_gpu};

}  // namespace crossjack::findings
