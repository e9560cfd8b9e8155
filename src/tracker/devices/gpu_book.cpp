#include "tracker/devices/gpu_book.h"

#include <algorithm>
#include <set>

#include "model/text.h"
#include "tracker/accumulate.h"

namespace crossjack {
namespace {

constexpr double least_busy = 0.01;

// Lines are "NUMBER:CONTROLLERS:/PATH". Users can give any name to cgroups of their own, so the whole start
// of the path must fit.
bool is_in_cgroup(std::string_view lines, std::string_view cgroup) {
  while (!lines.empty()) {
    auto line = take_until(lines, '\n');
    take_until(line, '/');
    if (const auto rest = after_prefix(line, cgroup); rest && (rest->empty() || rest->starts_with('/')))
      return true;
  }
  return false;
}

bool owns(const Tenant& tenant, const GpuProcess& process, const GpuReading& gpu) {
  return tenant.tenancy.owns ? tenant.tenancy.owns(process, gpu)
                             : is_in_cgroup(process.cgroups, tenant.tenancy.cgroup);
}

std::optional<std::uint32_t> place_of(const NodeUsage& usage, const std::string& uuid) {
  const auto found = std::ranges::find(usage.gpus, uuid, [](const GpuUsage& each) { return each.gpu.uuid; });
  return found == usage.gpus.end() ? std::nullopt
                                   : std::optional(static_cast<std::uint32_t>(found - usage.gpus.begin()));
}

std::uint32_t hold(NodeUsage& usage, const GpuIdentity& gpu, std::string_view by) {
  const auto place = place_of(usage, gpu.uuid).value_or(static_cast<std::uint32_t>(usage.gpus.size()));
  if (place == usage.gpus.size()) usage.gpus.push_back({gpu, std::string(by)});
  if (by != evidence::process) usage.gpus[place].evidence = by;
  return place;
}

struct Hold {
  const Tenant* tenant;
  std::uint32_t place;
  bool has_process = false;
  bool has_strangers = false;
  Figure process_bytes = 0;

  [[nodiscard]] GpuUsage& card() const { return tenant->usage.gpus[place]; }
  [[nodiscard]] bool is_present() const {
    return has_process ||
           (card().evidence != evidence::process && tenant->usage.tally.value("processes") > 0.0);
  }
};

std::optional<Hold> hold_of(const Tenant& tenant, const GpuReading& gpu) {
  Hold found{&tenant, 0};
  if (gpu.processes)
    for (const GpuProcess& process : *gpu.processes) {
      const bool is_own = owns(tenant, process, gpu);
      found.has_process |= is_own;
      found.has_strangers |= !is_own && !process.only_draws && tenant.tenancy.owns;
      if (is_own && found.process_bytes)
        found.process_bytes =
            process.memory_bytes ? Figure(*found.process_bytes + *process.memory_bytes) : std::nullopt;
    }
  if (!gpu.processes) found.process_bytes.reset();
  if (!found.has_process && !place_of(tenant.usage, gpu.gpu.uuid)) return std::nullopt;
  found.place = hold(tenant.usage, gpu.gpu, evidence::process);
  found.card().opened |= found.has_process;
  return found;
}

// A cgroup that was left behind, or a job that is done with a card, gives way to one that is at work.
std::vector<Hold> holds_on(const GpuReading& gpu, Tenants tenants) {
  std::vector<Hold> holds;
  for (const Tenant& tenant : tenants)
    if (const auto found = hold_of(tenant, gpu)) holds.push_back(*found);
  const auto rank = [](const Hold& each) {
    const NodeUsage& usage = each.tenant->usage;
    return std::tuple(!usage.ended_at, each.is_present(), each.is_present() ? 0 : usage.started_at);
  };
  if (holds.size() > 1)
    std::erase_if(holds, [&, best = rank(std::ranges::max(holds, {}, rank))](const Hold& each) {
      return !each.tenant->usage.ended_at && rank(each) < best;
    });
  return holds;
}

// After some faults, the profiling counters stay at zero on a busy card. Returns whether that has lasted.
// A slice has no plain utilization to tell that by.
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
                         turn.span.from > state.held_at + afterglow;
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
    held.tenant->tenancy.owed.gpu_joules += joules;
    unallocated_joules_ -= joules;
    if (std::ranges::count(usage.meters, gpu.source) == 0) usage.meters.emplace_back(gpu.source);
  }
}

void GpuBook::take(GpuSnapshot snapshot, Tenants tenants) {
  for (const Tenant& tenant : tenants) {
    const auto claim = snapshot.claims.find(tenant.usage.key);
    if (claim == snapshot.claims.end()) continue;
    tenant.tenancy.has_claim = tenant.usage.gpus_are_named = true;
    for (const GpuReading& gpu : snapshot.gpus)
      if (std::ranges::count(claim->second.uuids, gpu.gpu.uuid) > 0)
        hold(tenant.usage, gpu.gpu, claim->second.evidence);
  }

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
    tenant.tenancy.owed.gpu_seconds += own.length();
    if (own.from < tenant.usage.started_at + age) continue;
    if (all_watched) tenant.usage.gpu_watch_seconds += own.length();
    // It may be this job's work, done in a container outside its cgroup. A command's neighbours are no jobs.
    tenant.usage.gpu_use_in_doubt |= in_doubt && !tenant.tenancy.owns;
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
