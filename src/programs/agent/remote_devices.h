#pragma once

#include "collect/devices/options.h"
#include "programs/agent/remote.h"

// The devices that are read over the network, as DeviceOptions takes them.

namespace crossjack {

// `nodes` share the chassis; at 1, the BMC's own count is taken.
std::function<ChassisPower()> redfish_reader(std::shared_ptr<NetworkProcess> process, network::WebPeer bmc,
                                             double nodes);

std::function<std::vector<GpuReading>()> dcgm_reader(std::shared_ptr<NetworkProcess> process,
                                                     network::WebPeer exporter);

// The network process's figures, less all that its parsers could not have made. Too many GPUs throw an
// Error.
ChassisPower checked_power(ChassisPower power);
std::vector<GpuReading> checked_gpus(std::vector<GpuReading> gpus);

}  // namespace crossjack
