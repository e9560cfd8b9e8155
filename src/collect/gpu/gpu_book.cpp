#include "collect/gpu/gpu_book.h"

#include <algorithm>
#include <set>

#include "collect/gpu/gpu_holds.h"
#include "model/accumulate.h"

namespace crossjack {
namespace {

constexpr double least_busy = 0.01;

// After some faults, the profiling counters stay at zero on a busy card. Returns whether that has lasted.
// A slice has no plain utilization, so there a fault and a process stand for being busy.
bool check_profile(GpuState& state, Timestamp now, Figure new_errors) {
  Reading& reading = state.last.reading;
  state.has_faulted = new_errors > 0.0 || (state.has_faulted && !(reading["gpu_engine_activity"] > 0.0));
  const bool may_be_at_work = !state.last.processes || !state.last.processes->empty();
  const bool is_dead =
      reading["gpu_engine_activity"] == 0.0 &&
      (reading["gpu_utilization"] ? reading["gpu_utilization"] >= 0.5 : state.has_faulted && may_be_at_work);
  if (is_dead)
    for (const Metric metric : gpu_profile_metrics) reading[metric].reset();
  if (!reading["gpu_utilization"]) reading["gpu_utilization"] = reading["gpu_engine_activity"];
  const Timestamp since = state.profile_dead_since.value_or(now);
  state.profile_dead_since = is_dead ? std::optional(since) : std::nullopt;
  return now - since > 2 * state.last.profile_age;
}

// A Prolog or an Epilog may test the job's cards.
bool is_sites_work(const DeviceShare& device_share, const GpuReading& gpu, Span span) {
  const bool is_in_use =
      gpu.reading["gpu_utilization"] >= least_busy || (gpu.processes && !gpu.processes->empty());
  return is_in_use && device_share.site_only_since && span.from >= *device_share.site_only_since + gpu.age;
}

void record_use(const Hold& held, const GpuReading& gpu, Span span, Figure memory) {
  NodeUsage& usage = held.tenant->usage;
  GpuUsage& card = held.card();
  // What the card did before the job began must not make it look busy.
  const auto is_own = [&](Seconds age) { return span.length() > 0 && span.from >= usage.started_at + age; };
  if (!is_own(gpu.age)) return;
  const Figure busy = gpu.reading["gpu_utilization"];
  if (const auto& before = card.tally.stats["gpu_utilization"];
      busy && (!before || before->read_at < span.from))
    card.measured_since = span.from;
  if (busy >= least_busy) card.last_busy_at = span.to;
  for (const Metric metric : all_metrics) {
    if (metric->scope != Scope::gpu || metric->kind != Kind::gauge) continue;
    Figure value = metric == Metric("gpu_memory_used_bytes") ? memory : gpu.reading[metric];
    if (metric == Metric("gpu_power_watts")) value = product(value, gpu.card_share);
    if (value && (is_own(gpu.profile_age) || std::ranges::count(gpu_profile_metrics, metric) == 0))
      record_span(card.tally, usage.timelines, metric, span, *value, held.place);
  }
}

Figure new_xids(const GpuReading& earlier, const GpuReading& later) {
  const auto [before, now] = std::pair(earlier.reading["gpu_xid_errors"], later.reading["gpu_xid_errors"]);
  if (before && now) return std::max(0.0, *now - *before);
  return later.last_xid && later.last_xid != earlier.last_xid ? Figure(1) : std::nullopt;
}

}  // namespace

Figure card_joules(const GpuReading& earlier, const GpuReading& later, Seconds elapsed) {
  constexpr double widest_swing = 20;  // Between a card's idle power and its peak.
  const auto both = [&](Metric metric) { return std::pair(earlier.reading[metric], later.reading[metric]); };
  const auto [watts_before, watts] = both("gpu_power_watts");
  const auto [count_before, count] = both("gpu_energy_joules");
  const Figure by_power =
      watts_before && watts ? Figure((*watts_before + *watts) / 2 * elapsed) : std::nullopt;
  const Figure counted =
      count_before && count >= count_before ? Figure(count.value_or(0) - *count_before) : std::nullopt;
  if (!by_power || !counted) return by_power ? by_power : counted;
  // DCGM's copy of the counter moves in jumps.
  const bool is_sound = std::string_view(later.source) != "dcgm" && *counted * widest_swing >= *by_power &&
                        *counted <= *by_power * widest_swing;
  return is_sound ? counted : by_power;
}

// One GPU's time between two snapshots.
struct GpuBook::Turn {
  Span span;  // Empty without a recent reading to begin it.
  Figure joules;
  Figure xids;
  bool busy_for_no_job = false;
};

void GpuBook::enter(GpuState& state, Turn& turn, Tenants tenants) {
  constexpr Seconds afterglow = 2;
  const bool sensor_failed = check_profile(state, turn.span.to, turn.xids);
  const GpuReading& gpu = state.last;
  const std::vector<Hold> holds = holds_on(gpu, tenants);
  const auto running =
      std::ranges::count_if(holds, [](const Hold& each) { return !each.tenant->usage.ended_at; });
  turn.busy_for_no_job = holds.empty() && gpu.reading["gpu_utilization"] >= least_busy &&
                         turn.span.from > state.held_at + afterglow + gpu.age;
  if (!holds.empty()) state.held_at = turn.span.to;
  Seconds held_seconds = 0;
  for (const Hold& held : holds)
    held_seconds += turn.span.within(held.tenant->life()).length() * (held.has_strangers ? 2 : 1);

  state.holders.clear();
  for (const Hold& held : holds) {
    NodeUsage& usage = held.tenant->usage;
    GpuUsage& card = held.card();
    const Span span = turn.span.within(held.tenant->life());
    const bool is_shared = !usage.ended_at && (running > 1 || held.has_strangers);
    card.shared |= is_shared;
    card.sensor_failed |= sensor_failed;
    const bool by_process =
        is_shared || usage.ended_at || (card.evidence == evidence::process && held.process_bytes);
    const Figure memory = by_process ? held.process_bytes : gpu.reading["gpu_memory_used_bytes"];
    if (!usage.ended_at)
      state.holders.push_back({usage.key.node, usage.raw_id, usage.uid, card.evidence, memory});
    if (is_sites_work(held.tenant->device_share, gpu, span)) continue;
    record_use(held, gpu, span, usage.ended_at ? std::nullopt : memory);
    if (span.length() <= 0) continue;
    // An error from just before the job began is not the job's.
    if (turn.xids && span.from == turn.span.from) {
      record_span(card.tally, usage.timelines, "gpu_xid_errors", span, *turn.xids, held.place);
      if (*turn.xids > 0) card.last_xid = gpu.last_xid;
    }
    if (!turn.joules) continue;
    const double joules =
        *turn.joules * gpu.card_share * span.length() / std::max(held_seconds, turn.span.length());
    record_span(card.tally, usage.timelines, "gpu_energy_joules", span, joules, held.place);
    held.tenant->device_share.owed.gpu_joules += joules;
    unallocated_joules_ -= joules;
    if (std::ranges::count(usage.meters, gpu.source) == 0) usage.meters.emplace_back(gpu.source);
  }
}

void GpuBook::take(GpuSnapshot snapshot, Tenants tenants) {
  take_claims(snapshot, tenants);
  const std::vector<GpuState> earlier = std::exchange(gpus_, {});
  const Span span{earlier.empty() ? snapshot.time : taken_at_, snapshot.time};
  const double joules_before = joules_;
  bool all_watched = snapshot.whole && !snapshot.gpus.empty() && span.length() <= longest_span_;
  bool in_doubt = false;
  Seconds age = 0;
  std::set<std::string> counted;  // Each slice tells of its whole card.
  for (GpuReading& gpu : snapshot.gpus) {
    const auto before =
        std::ranges::find(earlier, gpu.gpu.uuid, [](const GpuState& each) { return each.last.gpu.uuid; });
    GpuState& state = gpus_.emplace_back(before == earlier.end() ? GpuState{} : *before);
    Turn turn{before == earlier.end() || span.length() > longest_span_ ? Span{span.to, span.to} : span};
    if (turn.span.length() > 0) {
      turn.joules = card_joules(state.last, gpu, span.length());
      turn.xids = new_xids(state.last, gpu);
    }
    if (turn.joules && counted.insert(gpu.card).second) {
      joules_ += *turn.joules;
      unallocated_joules_ += *turn.joules;
    }
    all_watched = all_watched && gpu.processes;
    age = std::max(age, gpu.age);
    state.last = std::move(gpu);
    enter(state, turn, tenants);
    in_doubt |= turn.busy_for_no_job;
  }
  for (const Tenant& tenant : tenants) {
    const Span own = span.within(tenant.life());
    tenant.device_share.owed.gpu_seconds += own.length();
    if (own.from < tenant.usage.started_at + age) continue;
    if (all_watched) tenant.usage.gpu_watch_seconds += own.length();
    // It may be this job's work, done in a container outside its cgroup. Beside a command, other users' work
    // is normal.
    tenant.usage.gpu_use_in_doubt |= in_doubt && !tenant.device_share.owns;
  }
  watts_ = ratio(joules_ - joules_before, span.length()).value_or(0);
  taken_at_ = span.to;
}

std::vector<HeldGpu> GpuBook::gpus(Timestamp now) const {
  std::vector<HeldGpu> all;
  if (now - taken_at_ > longest_span_) return all;
  for (const GpuState& state : gpus_) {
    HeldGpu& gpu =
        all.emplace_back(HeldGpu{state.last.gpu, state.last.source, state.last.reading, state.holders});
    for (const Metric metric : {Metric("gpu_power_watts"), Metric("gpu_energy_joules")})
      gpu.reading[metric] = product(gpu.reading[metric], state.last.card_share);
  }
  return all;
}

double GpuBook::joules_by(Timestamp now) const {
  return joules_ + watts_ * std::clamp(now - taken_at_, 0.0, longest_span_);
}

}  // namespace crossjack
