#include "collect/power/redfish.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_limits.h"
#include "base/text.h"
#include "model/plausible_power.h"

namespace crossjack {
namespace {

using Resource = nlohmann::json;

constexpr std::size_t most_members = 64;

Resource fetch(const Redfish::Get& get, const std::string& path) {
  const std::string text = get(path);
  Resource resource = Resource::parse(json_if_within(text, {.depth = 32, .values = 100'000}), nullptr, false);
  if (!resource.is_object()) throw Error("{} is no Redfish resource", path);
  return resource;
}

const Resource& part_of(const Resource& resource, const char* pointer) {
  static const Resource nothing;
  const Resource::json_pointer place(pointer);
  return resource.contains(place) ? resource.at(place) : nothing;
}

// Empty if there is none. Only paths on the same BMC are followed.
std::string link_in(const Resource& resource, const char* pointer) {
  const Resource& id = part_of(part_of(resource, pointer), "/@odata.id");
  if (!id.is_string()) return "";
  const auto path = id.get<std::string>();
  const bool is_plain = std::ranges::all_of(path, [](char c) { return c > ' ' && c <= '~'; });
  return is_plain && path.starts_with("/redfish/") ? path : "";
}

std::vector<std::string> members_of(const Resource& collection) {
  std::vector<std::string> paths;
  for (const Resource& member : part_of(collection, "/Members"))
    if (!link_in(member, "").empty()) paths.push_back(link_in(member, ""));
  if (paths.size() > most_members) throw Error("a Redfish collection has over {} members", most_members);
  return paths;
}

std::size_t systems_in(const Resource& chassis) { return part_of(chassis, "/Links/ComputerSystems").size(); }

// A service also lists backplanes and enclosures. The node's own is the smallest that holds a system.
std::string own_chassis(const Redfish::Get& get) {
  const std::string collection = link_in(fetch(get, "/redfish/v1/"), "/Chassis");
  if (collection.empty()) throw Error("the Redfish service lists no chassis");
  std::map<std::size_t, std::vector<std::string>> by_systems;
  for (const std::string& path : members_of(fetch(get, collection))) {
    const Resource chassis = fetch(get, path);
    const bool is_metered =
        std::ranges::any_of(std::array{"/Power", "/EnvironmentMetrics", "/PowerSubsystem"},
                            [&](const char* name) { return !link_in(chassis, name).empty(); });
    if (is_metered) by_systems[systems_in(chassis) > 0 ? systems_in(chassis) : SIZE_MAX].push_back(path);
  }
  if (by_systems.empty()) throw Error("no chassis of the Redfish service has a power meter");
  const std::vector<std::string>& best = by_systems.begin()->second;
  if (best.size() > 1)
    throw Error("the Redfish service has several chassis; end energy.redfish with this node's: {}",
                join(best, " or "));
  return best.front();
}

// Of Power's controls, the first is the whole chassis's and any others are parts of it.
Figure watts_in(const Resource& meter) {
  for (const char* place :
       {"/PowerControl/0/PowerConsumedWatts", "/PowerWatts/Reading", "/InputPowerWatts/Reading"})
    if (const Resource& watts = part_of(meter, place); watts.is_number()) return watts.get<double>();
  return std::nullopt;
}

}  // namespace

void Redfish::find_meters() {
  const std::string path = chassis_.empty() ? own_chassis(get_) : chassis_;
  const Resource chassis = fetch(get_, path);
  nodes_ = static_cast<double>(std::max<std::size_t>(1, systems_in(chassis)));
  for (const char* name : {"/Power", "/EnvironmentMetrics"})
    if (const std::string meter = link_in(chassis, name); !meter.empty() && watts_in(fetch(get_, meter))) {
      meters_ = {meter};
      return;
    }
  const std::string subsystem = link_in(chassis, "/PowerSubsystem");
  const std::string supplies = subsystem.empty() ? "" : link_in(fetch(get_, subsystem), "/PowerSupplies");
  std::vector<std::string> meters;
  if (!supplies.empty())
    for (const std::string& supply : members_of(fetch(get_, supplies)))
      meters.push_back(link_in(fetch(get_, supply), "/Metrics"));
  std::erase(meters, "");
  if (meters.empty()) throw Error("{} has no power reading", path);
  meters_ = std::move(meters);
}

Redfish::Power Redfish::read() {
  if (meters_.empty()) find_meters();
  Figure watts;
  for (const std::string& meter : meters_) add_to(watts, watts_in(fetch(get_, meter)));
  return {plausible_watts(watts), nodes_};
}

}  // namespace crossjack
