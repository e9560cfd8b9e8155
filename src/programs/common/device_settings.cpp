#include "programs/common/device_settings.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "collect/gpu/dcgm.h"
#include "collect/power/sensors.h"
#include "programs/common/energy_settings.h"
#include "schedulers/slurm/node/gres.h"

namespace crossjack {
namespace {

constexpr Seconds timeout = 10;
constexpr std::size_t longest_answer = 4 << 20;

// It is split at blanks; no shell is involved.
std::function<std::string()> command_output(const std::string& command) {
  Invocation invocation{.environment = {"LC_ALL=C"}, .timeout = timeout};
  for (std::string_view rest = trim(command); !rest.empty();)
    invocation.arguments.emplace_back(take_word(rest));
  return [invocation] {
    std::string output;
    run_program(invocation, [&](std::string_view text) {
      if ((output += text).size() > longest_answer)
        throw Error("{} prints over 4 MiB", invocation.arguments.front());
    });
    return output;
  };
}

std::vector<std::string> meters_from(const Settings& settings) {
  std::vector<std::string> meters;
  for (const std::string& typed : settings.list("energy.meters")) {
    const std::string name = to_lower(typed.substr(0, 40));
    if (name == "none") continue;
    if (std::ranges::count(meter_names, name) == 0)
      throw UsageError("energy.meters has '{}', but the meters are {}", name,
                       join({meter_names.begin(), meter_names.end()}, ", "));
    meters.push_back(name);
  }
  return meters;
}

}  // namespace

std::string for_node(std::string text, const std::string& node) {
  constexpr std::string_view mark = "{node}";
  if (const auto at = text.find(mark); at != std::string::npos) text.replace(at, mark.size(), node);
  return text;
}

DeviceOptions local_devices(const Settings& settings) {
  const std::string& library = settings.text("gpu.library");
  return {{.library = library == "none" ? "" : library,
           .interval = settings.number("gpu.interval"),
           .profiling = settings.is_on("gpu.profiling")},
          {.meters = meters_from(settings),
           .meter_interval = settings.number("energy.meter_interval"),
           .idle_watts = settings.amount("energy.idle_watts"),
           .model = power_model_from(settings)}};
}

DeviceOptions node_devices(const Settings& settings, const std::string& node) {
  auto [gpu, energy] = local_devices(settings);
  gpu.ask_cgroups = settings.is_on("gpu.ask_cgroups");
  gpu.directory = settings.text("gpu.directory");
  gpu.jobstats_directory = settings.text("gpu.jobstats_directory");
  gpu.layout = slurm::local_gpu_layout;
  if (const std::string& command = settings.text("gpu.dcgm_command"); !command.empty())
    gpu.dcgm = [output = command_output(command)] { return parse_dcgm_dmon(output()); };
  gpu.dcgm_interval = settings.number("gpu.dcgm_interval");
  gpu.dcgm_job_directory = settings.text("gpu.dcgm_job_directory");
  if (const std::string& command = settings.text("energy.ipmi_command"); !command.empty())
    energy.ipmi = [output = command_output(for_node(command, node)),
                   nodes = settings.number("energy.nodes_per_chassis")] {
      return ChassisPower{parse_bmc_watts(output()), nodes};
    };
  return {std::move(gpu), std::move(energy)};
}

}  // namespace crossjack
