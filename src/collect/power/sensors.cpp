#include "collect/power/sensors.h"

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/os/kernel_text.h"
#include "model/plausible_power.h"

namespace crossjack {
namespace {

// Calls `visit` with the label and the watts of each wanted power sensor of the chips of these names. Only
// reading a value runs the firmware, which on some machines fails and fills the kernel's log.
void each_power_sensor(const Dir& root, std::initializer_list<std::string_view> chips,
                       const std::function<bool(std::string_view)>& is_wanted,
                       const std::function<void(std::string_view, double)>& visit) {
  constexpr int most_sensors = 16;
  const Dir monitors = root.subdirectory("sys/class/hwmon");
  for (const Dir::Entry& entry : monitors.entries()) {
    // Older drivers keep their files with the device.
    for (const std::string& path : {entry.name, entry.name + "/device"}) {
      const Dir chip = monitors.subdirectory(path);
      if (std::ranges::count(chips, trim(chip.read("name").value_or(""))) == 0) continue;
      bool found = false;
      for (int i = 1; i <= most_sensors; ++i) {
        std::string file = fmt::format("power{}_input", i);
        if (!chip.status(file)) file = fmt::format("power{}_average", i);
        if (!chip.status(file)) break;
        found = true;
        const std::string label(chip.read(fmt::format("power{}_oem_info", i)).value_or(""));
        if (const Figure microwatts = is_wanted(label) ? count_in(chip, file) : std::nullopt)
          visit(label, *microwatts * 1e-6);
      }
      if (found) break;
    }
  }
}

}  // namespace

bool has_hwmon_power(const Dir& root) {
  const Dir monitors = root.subdirectory("sys/class/hwmon");
  for (const Dir::Entry& entry : monitors.entries())
    for (const char* file : {"/name", "/device/name"})
      if (const auto name = trim(monitors.read(entry.name + file).value_or(""));
          name == "power_meter" || name == "socket" || name == "amd_hsmp_hwmon")
        return true;
  return false;
}

// NVIDIA's Grace has meters within meters: a "Module" holds a "Grace", which holds a "CPU" and a "SysIO".
Figure hwmon_node_watts(const Dir& root) {
  Figure modules;
  Figure node;
  const auto is_module = [](std::string_view label) { return label.starts_with("Module Power Socket"); };
  each_power_sensor(
      root, {"power_meter"},
      [&](std::string_view label) {
        return is_module(label) || label.find("Power Socket") == std::string_view::npos;
      },
      [&](std::string_view label, double watts) {
        if (is_module(label)) {
          add_to(modules, watts);
        } else {
          raise_to(node, watts);
        }
      });
  return plausible_watts(node > 0.0 ? node : modules);
}

Figure hwmon_cpu_watts(const Dir& root) {
  Figure sum;
  const auto add = [&](std::string_view /*label*/, double watts) { add_to(sum, watts); };
  const auto any = [](std::string_view /*label*/) { return true; };
  const auto is_grace = [](std::string_view label) { return label.starts_with("Grace Power Socket"); };
  each_power_sensor(root, {"socket", "amd_hsmp_hwmon"}, any, add);
  if (!sum) each_power_sensor(root, {"power_meter"}, is_grace, add);
  return plausible_watts(sum);
}

// Some BMCs give a true reading while they call it "deactivated", so only the figure counts.
Figure parse_bmc_watts(std::string_view text) {
  const std::string lower = to_lower(text);
  for (const std::string_view key : {"instantaneous power reading", "current power", "\"avg\""}) {
    const auto at = lower.find(key);
    if (at == std::string::npos) continue;
    auto rest = std::string_view(lower).substr(at + key.size());
    take_until(rest, ':');
    rest = trim(rest);
    if (const Figure watts = to_number<double>(rest.substr(0, rest.find_first_not_of("0123456789."))))
      return plausible_watts(watts);
  }
  throw Error("it has no power reading, but '{}'", trim(text).substr(0, 60));
}

}  // namespace crossjack
