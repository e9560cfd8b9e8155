#include "collect/gpu/gpu_holds.h"

#include <algorithm>

#include "base/text.h"

namespace crossjack {
namespace {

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
  if (tenant.device_share.site_only_since) return false;
  return tenant.device_share.owns ? tenant.device_share.owns(process, gpu)
                                  : is_in_cgroup(process.cgroups, tenant.device_share.cgroup);
}

GpuUsage* find_card(NodeUsage& usage, const std::string& uuid) {
  const auto found = std::ranges::find(usage.gpus, uuid, [](const GpuUsage& each) { return each.gpu.uuid; });
  return found == usage.gpus.end() ? nullptr : &*found;
}

GpuUsage& enter_card(NodeUsage& usage, const GpuIdentity& gpu, std::string_view by) {
  GpuUsage* const known = find_card(usage, gpu.uuid);
  GpuUsage& card = known != nullptr ? *known : usage.gpus.emplace_back(GpuUsage{gpu, std::string(by)});
  if (by != evidence::process || !is_named(card)) card.evidence = by;
  return card;
}

// Timelines refer to cards by their place in the list, so none can be removed from it.
void withdraw_claim(NodeUsage& usage) {
  usage.gpus_are_named = false;
  for (GpuUsage& card : usage.gpus)
    if (is_named(card)) card.evidence = card.opened ? evidence::process : evidence::withdrawn;
}

void enter_claim(const Tenant& tenant, const GpuClaim& claim, const std::vector<GpuReading>& gpus) {
  NodeUsage& usage = tenant.usage;
  // After a restart, the new answer replaces that of the earlier agent.
  usage.gpu_claim_is_checked |= std::ranges::none_of(usage.gpus, is_named);
  withdraw_claim(usage);
  tenant.device_share.has_claim = usage.gpus_are_named = true;
  tenant.device_share.claims_all_cards = claim.is_all_cards;
  for (const GpuReading& gpu : gpus)
    if (std::ranges::count(claim.uuids, gpu.gpu.uuid) > 0) enter_card(usage, gpu.gpu, claim.evidence);
}

bool has_processes(const Tenant& tenant) {
  return !tenant.usage.ended_at && tenant.usage.tally.value("processes") > 0.0;
}

// A job that is open to every card, beside another that has one of them, is not confined. That happens to
// jobs that began before slurmd took up ConstrainDevices.
bool is_unconfined(const Tenant& tenant, Tenants tenants) {
  if (!tenant.device_share.claims_all_cards || !has_processes(tenant)) return false;
  return std::ranges::any_of(tenants, [&](const Tenant& other) {
    return &other.usage != &tenant.usage && has_processes(other) &&
           std::ranges::any_of(other.usage.gpus, [&](const GpuUsage& card) {
             return (is_named(card) || other.device_share.claims_all_cards) &&
                    find_card(tenant.usage, card.gpu.uuid) != nullptr;
           });
  });
}

std::optional<Hold> hold_of(const Tenant& tenant, const GpuReading& gpu) {
  const GpuUsage* const card = find_card(tenant.usage, gpu.gpu.uuid);
  if (card == nullptr || card->evidence == evidence::withdrawn) return std::nullopt;
  Hold found{&tenant, static_cast<std::uint32_t>(card - tenant.usage.gpus.data())};
  if (!gpu.processes) found.process_bytes.reset();
  if (gpu.processes)
    for (const GpuProcess& process : *gpu.processes) {
      const bool is_own = owns(tenant, process, gpu);
      found.has_process |= is_own;
      found.has_strangers |= !is_own && !process.only_draws && tenant.device_share.owns;
      if (is_own && found.process_bytes)
        found.process_bytes =
            process.memory_bytes ? Figure(*found.process_bytes + *process.memory_bytes) : std::nullopt;
    }
  return found;
}

// A job that works on a card that it was not given shows that the list of its cards is wrong.
bool has_strayed(const NodeUsage& usage) {
  return std::ranges::count(usage.gpus, evidence::process, &GpuUsage::evidence) > 0;
}

}  // namespace

void take_claims(const GpuSnapshot& snapshot, Tenants tenants) {
  for (const Tenant& tenant : tenants) {
    if (const auto claim = snapshot.claims.find(tenant.usage.key);
        claim != snapshot.claims.end() && !tenant.device_share.has_claim)
      enter_claim(tenant, claim->second, snapshot.gpus);
    for (const GpuReading& gpu : snapshot.gpus)
      if (gpu.processes && std::ranges::any_of(*gpu.processes, [&](const GpuProcess& process) {
            return owns(tenant, process, gpu);
          }))
        enter_card(tenant.usage, gpu.gpu, evidence::process).opened = true;
  }
  for (const Tenant& tenant : tenants)
    if (is_unconfined(tenant, tenants)) withdraw_claim(tenant.usage);
}

std::vector<Hold> holds_on(const GpuReading& gpu, Tenants tenants) {
  std::vector<Hold> holds;
  for (const Tenant& tenant : tenants)
    if (const auto found = hold_of(tenant, gpu)) holds.push_back(*found);
  const bool has_intruder =
      std::ranges::any_of(holds, [](const Hold& each) { return each.has_process && !is_named(each.card()); });
  // A job with no process on its own card loses it to an intruder that has one, or by using other cards only.
  std::erase_if(holds, [&](const Hold& each) {
    return is_named(each.card()) && !each.has_process &&
           (has_intruder || (!each.card().opened && has_strayed(each.tenant->usage)));
  });
  // A cgroup that was left behind, or a job that is done with a card, gives way to one that is at work.
  const auto rank = [](const Hold& each) {
    const NodeUsage& usage = each.tenant->usage;
    const bool is_present =
        each.has_process || (is_named(each.card()) && usage.tally.value("processes") > 0.0);
    return std::tuple(!usage.ended_at, is_present, is_present ? 0 : usage.started_at);
  };
  if (holds.size() > 1)
    std::erase_if(holds, [&, best = rank(std::ranges::max(holds, {}, rank))](const Hold& each) {
      return !each.tenant->usage.ended_at && rank(each) < best;
    });
  return holds;
}

}  // namespace crossjack
