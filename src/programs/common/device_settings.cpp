#include "programs/common/device_settings.h"

#include <algorithm>

#include "base/codec/base64.h"
#include "base/error.h"
#include "base/net/http_client.h"
#include "base/os/secret_file.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "collect/gpu/dcgm.h"
#include "collect/power/redfish.h"
#include "collect/power/sensors.h"
#include "programs/common/energy_settings.h"
#include "schedulers/slurm/node/gres.h"

namespace crossjack {
namespace {

constexpr Seconds timeout = 10;
constexpr std::size_t longest_answer = 4 << 20;

std::string for_node(std::string text, const std::string& node) {
  constexpr std::string_view mark = "{node}";
  if (const auto at = text.find(mark); at != std::string::npos) text.replace(at, mark.size(), node);
  return text;
}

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

Redfish::Get getter(const http::Url& url, const std::string& ca_file, const http::Headers& headers) {
  const auto client = std::make_shared<http::Client>(
      url, http::Client::Options{.ca_file = ca_file,
                                 .allows_plain = !headers.contains("authorization"),
                                 .timeout = timeout,
                                 .max_response_bytes = longest_answer});
  return [=](const std::string& path) {
    http::Response response = client->send({.target = path, .headers = headers});
    if (response.status != 200) throw Error("{}{} answers HTTP {}", url.text(), path, response.status);
    return std::move(response.body);
  };
}

std::function<ChassisPower()> redfish_power(const Settings& settings, const std::string& node) {
  http::Url url = http::parse_url(for_node(settings.text("energy.redfish"), node));
  const std::string path = std::exchange(url.prefix, {});
  http::Headers headers{{"accept", "application/json"}};
  if (const std::string& file = settings.text("energy.redfish_login_file"); !file.empty())
    headers["authorization"] = "Basic " + wire::to_base64(read_secret_line(file));
  const auto service =
      std::make_shared<Redfish>(getter(url, settings.text("energy.redfish_ca_file"), headers),
                                path.find("/Chassis/") == std::string::npos ? "" : path);
  return [service, nodes = settings.number("energy.nodes_per_chassis")] {
    const Redfish::Power power = service->read();
    return ChassisPower{power.watts, nodes > 1 ? nodes : power.nodes};
  };
}

std::function<std::vector<GpuReading>()> dcgm_source(const Settings& settings, const std::string& node) {
  if (const std::string& address = settings.text("gpu.dcgm"); !address.empty()) {
    http::Url url = http::parse_url(for_node(address, node));
    const std::string path = url.prefix.empty() ? "/metrics" : std::exchange(url.prefix, {});
    return [path, get = getter(url, "", {})] { return parse_dcgm_metrics(get(path)); };
  }
  if (const std::string& command = settings.text("gpu.dcgm_command"); !command.empty())
    return [output = command_output(command)] { return parse_dcgm_dmon(output()); };
  return nullptr;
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
  gpu.dcgm = dcgm_source(settings, node);
  gpu.dcgm_interval = settings.number("gpu.dcgm_interval");
  gpu.dcgm_job_directory = settings.text("gpu.dcgm_job_directory");
  if (const std::string& command = settings.text("energy.ipmi_command"); !command.empty())
    energy.ipmi = [output = command_output(for_node(command, node)),
                   nodes = settings.number("energy.nodes_per_chassis")] {
      return ChassisPower{parse_bmc_watts(output()), nodes};
    };
  if (!settings.text("energy.redfish").empty()) energy.redfish = redfish_power(settings, node);
  return {std::move(gpu), std::move(energy)};
}

}  // namespace crossjack
