#include "collect/power/energy_ledger.h"

#include <algorithm>

namespace crossjack {
namespace {

Figure known_cpus(const Tenant& tenant) {
  return tenant.device_share.cpus ? tenant.device_share.cpus : tenant.usage.tally.value("cpus");
}

// Where nothing confines a job to its CPUs, those that it keeps busy stand for them.
double cpus_held(const Tenant& tenant) {
  const auto& cpu = tenant.usage.tally.stats["cpu_seconds"];
  return known_cpus(tenant).value_or(std::max(1.0, cpu ? cpu->rate.value_or(0) : 0));
}

}  // namespace

void EnergyLedger::deposit(const Period& period, Tenants tenants) {
  const auto held_seconds = [&](const Tenant& tenant) { return period.span.within(tenant.life()).length(); };
  Seconds all_held = 0;
  for (const Tenant& tenant : tenants) all_held += cpus_held(tenant) * held_seconds(tenant);
  const double idle = std::clamp(period.idle_joules, 0.0, period.joules);
  // Jobs can hold more CPUs than there are.
  const double price = ratio(idle, std::max(all_held, period.cpus * period.span.length())).value_or(0);
  for (const Tenant& tenant : tenants) {
    Owed& owed = tenant.device_share.owed;
    const double joules = price * cpus_held(tenant) * held_seconds(tenant);
    owed.host_joules += joules;
    if (!period.metered) continue;
    owed.metered_joules += joules;
    owed.metered_seconds += held_seconds(tenant);
    if (known_cpus(tenant)) continue;
    owed.idle_guess.charged_joules += joules;
    owed.idle_guess.node_joules += idle * ratio(held_seconds(tenant), period.span.length()).value_or(0);
    owed.idle_guess.node_cpus = period.cpus;
  }
  joules_ += period.joules;
  unallocated_joules_ += std::max(0.0, idle - price * all_held);
  pool_.joules += period.joules - idle;
  pool_.metered_joules += period.metered ? period.joules - idle : 0;
  pool_.cpu_seconds += period.busy_cpu_seconds;
}

void EnergyLedger::draw(const Tenant& tenant) {
  DeviceShare& device_share = tenant.device_share;
  const Figure total = tenant.usage.tally.value("cpu_seconds");
  if (!total) return;
  const Seconds before =
      std::exchange(device_share.charged_cpu_seconds, total).value_or(device_share.was_running ? *total : 0);
  const double share = std::clamp(ratio(*total - before, pool_.cpu_seconds).value_or(0), 0.0, 1.0);
  device_share.owed.host_joules += share * pool_.joules;
  device_share.owed.metered_joules += share * pool_.metered_joules;
  pool_ = {(1 - share) * pool_.joules, (1 - share) * pool_.metered_joules, (1 - share) * pool_.cpu_seconds};
}

void EnergyLedger::close() { unallocated_joules_ += std::exchange(pool_, {}).joules; }

}  // namespace crossjack
