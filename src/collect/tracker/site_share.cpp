#include "collect/tracker/site_share.h"

#include <algorithm>

#include "base/os/kernel_text.h"

namespace crossjack {
namespace {

constexpr auto memory_in_use = std::to_array<Metric>(
    {"memory_used_bytes", "memory_cache_bytes", "memory_kernel_bytes", "memory_swap_bytes"});

}  // namespace

SiteShare::SiteShare(const WatchedCgroup& step, const StepLayout& layout)
    : step_(step), layout_(layout), probe_(&step.disks()) {
  probe_.open(Hierarchy::unified, step.directory(Hierarchy::unified).subdirectory(layout.daemon_group));
  read();
}

void SiteShare::read() {
  Sample sample;
  probe_.read(sample);
  read_local_memory(step_.directory(Hierarchy::memory), sample);
  if (sample.reading["cpu_seconds"] || sample.reading["memory_used_bytes"]) reading_ = sample.reading;
}

void SiteShare::remove_from_step(Reading& step) const {
  remove_site_use(step, reading_);
  step["memory_high_water_bytes"] =
      count_in(step_.directory(Hierarchy::unified), std::string(layout_.tasks_group) + "/memory.peak");
}

void remove_site_use(Reading& reading, const Reading& site) {
  for (const Metric metric : all_metrics) {
    const bool is_limit = metric == Metric("cpus") || metric == Metric("memory_limit_bytes");
    Figure& figure = reading[metric];
    if (figure && !is_limit) figure = std::max(0.0, *figure - site[metric].value_or(0));
  }
}

void hold_at_end(Reading& reading, const Tally& tally) {
  for (const Metric metric : all_metrics)
    if (reading[metric] && (metric->kind == Kind::counter || metric == Metric("memory_high_water_bytes")))
      reading[metric] = tally.value(metric);
  for (const Metric metric : memory_in_use)
    if (reading[metric]) reading[metric] = 0;
}

}  // namespace crossjack
