#include "collect/power/counters.h"

#include <algorithm>
#include <map>

#include "base/os/kernel_text.h"

namespace crossjack {
namespace {

// By directory. "intel-rapl-mmio" repeats the zones of "intel-rapl", which is also AMD's driver.
std::map<std::string, std::string> rapl_zones(const Dir& zones) {
  std::map<std::string, std::string> names;
  for (const Dir::Entry& entry : zones.entries())
    if (entry.name.starts_with("intel-rapl:"))
      names[entry.name] = trim(zones.read(entry.name + "/name").value_or(""));
  return names;
}

}  // namespace

Figure EnergyCounter::joules() const {
  return scaled(parse_count(word_at(file.read().value_or(""), 0)), joules_per_unit);
}

std::vector<EnergyCounter> rapl_counters(const Dir& root) {
  const Dir zones = root.subdirectory("sys/class/powercap");
  std::vector<EnergyCounter> counters;
  for (const auto& [directory, name] : rapl_zones(zones))
    if (name.starts_with("package") || name == "dram")
      counters.push_back({name, zones.file((directory + "/energy_uj").c_str()), 1e-6,
                          scaled(count_in(zones, directory + "/max_energy_range_uj"), 1e-6)});
  if (!std::ranges::all_of(counters,
                           [](const EnergyCounter& counter) { return counter.joules().has_value(); }))
    counters.clear();
  return counters;
}

std::vector<EnergyCounter> cray_counters(const Dir& root) {
  std::vector<EnergyCounter> counters;
  if (KernelFile file = root.file("sys/cray/pm_counters/energy"))
    counters.push_back({"node", std::move(file)});
  return counters;
}

std::vector<Sensor> cray_sensors(const Dir& root) {
  const Dir files = root.subdirectory("sys/cray/pm_counters");
  const auto first_figure = [&](const std::string& name) {
    return parse_count(word_at(files.read(name).value_or(""), 0));
  };
  std::vector<Sensor> sensors;
  for (const Dir::Entry& entry : files.entries()) {
    if (!entry.name.ends_with("energy")) continue;
    const std::string prefix = entry.name.substr(0, entry.name.rfind("energy"));  // "cpu_"
    sensors.push_back({"cray", prefix.empty() ? "node" : prefix.substr(0, prefix.size() - 1),
                       first_figure(entry.name), first_figure(prefix + "power")});
  }
  return sensors;
}

Figure rated_cpu_watts(const Dir& root) {
  const Dir zones = root.subdirectory("sys/class/powercap");
  Figure watts;
  for (const auto& [directory, name] : rapl_zones(zones))
    if (name.starts_with("package"))
      add_to(watts, scaled(count_in(zones, directory + "/constraint_0_max_power_uw"), 1e-6));
  return watts > 0.0 ? watts : std::nullopt;
}

Figure joules_between(Figure earlier, Figure later, Figure wraps_at_joules, Seconds elapsed) {
  constexpr double most_zone_watts = 1000;
  if (!earlier || !later) return std::nullopt;
  if (!wraps_at_joules) return *later >= *earlier ? Figure(*later - *earlier) : std::nullopt;
  const double joules = *later - *earlier + (*later < *earlier ? *wraps_at_joules : 0);
  const double most = most_zone_watts * std::max(elapsed, 1.0);
  return joules >= 0 && joules <= most && joules + *wraps_at_joules > most ? Figure(joules) : std::nullopt;
}

}  // namespace crossjack
