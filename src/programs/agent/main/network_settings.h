#pragma once

#include "base/config/settings.h"
#include "programs/agent/metrics_outlet.h"

// The settings of what the agent does on the network. A faulty one throws a UsageError, and a file that
// cannot be read an Error.

namespace crossjack {

std::optional<network::WebPeer> server_from(const Settings& settings);

std::optional<MetricsOutlet::Options> metrics_from(const Settings& settings, const std::string& cluster);

// The node's Redfish service and dcgm-exporter, where they are set.
void add_remote_devices(DeviceOptions& devices, const Settings& settings, const std::string& node,
                        const std::shared_ptr<NetworkProcess>& process);

}  // namespace crossjack
