#include "programs/agent/remote_devices.h"

#include "base/text.h"

namespace crossjack {

ChassisPower checked_power(ChassisPower power) {
  if (!(power.watts >= 0.0)) power.watts.reset();
  power.nodes = std::max(1.0, power.nodes);
  return power;
}

std::vector<GpuReading> checked_gpus(std::vector<GpuReading> gpus) {
  constexpr std::size_t longest_name = 128;
  constexpr double highest_number = 65535;
  if (gpus.size() > network::DcgmService::most_gpus) throw Error("it names {} GPUs", gpus.size());
  for (GpuReading& look : gpus) {
    for (std::string* name : {&look.gpu.uuid, &look.gpu.model, &look.gpu.slice, &look.card})
      *name = printable(name->substr(0, longest_name));
    for (Figure* number : {&look.gpu.index, &look.gpu.instance, &look.last_xid})
      if (!(*number >= 0.0 && *number <= highest_number)) number->reset();
    for (const Metric metric : all_metrics)
      if (metric->scope != Scope::gpu || !(look.reading[metric] >= 0.0)) look.reading[metric].reset();
    look.gpu.minor.reset();
    look.card_share = std::clamp(look.card_share, 0.0, 1.0);
    look.source = "dcgm";
  }
  return gpus;
}

std::function<ChassisPower()> redfish_reader(std::shared_ptr<NetworkProcess> process, network::WebPeer bmc,
                                             double nodes) {
  return [remote = std::make_shared<Remote<network::RedfishService>>(std::move(process), std::move(bmc)),
          nodes] {
    const ChassisPower power = checked_power(remote->ask({}));
    return ChassisPower{power.watts, nodes > 1 ? nodes : power.nodes};
  };
}

std::function<std::vector<GpuReading>()> dcgm_reader(std::shared_ptr<NetworkProcess> process,
                                                     network::WebPeer exporter) {
  return [remote = std::make_shared<Remote<network::DcgmService>>(std::move(process), std::move(exporter))] {
    return checked_gpus(remote->ask({}).gpus);
  };
}

}  // namespace crossjack
