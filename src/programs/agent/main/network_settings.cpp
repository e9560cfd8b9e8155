#include "programs/agent/main/network_settings.h"

#include "base/codec/base64.h"
#include "base/os/secret_file.h"
#include "programs/agent/remote_devices.h"
#include "programs/common/device_settings.h"
#include "programs/common/server_trust.h"

namespace crossjack {
namespace {

network::WebPeer web_peer(const std::string& address, const std::string& ca_file) {
  const http::Url url = http::parse_url(address);
  return {.url = url, .authorities = copy_of_file(url.tls ? ca_file : "")};
}

}  // namespace

std::optional<network::WebPeer> server_from(const Settings& settings) {
  const http::Client::Options trust = server_trust(settings, "agent");
  if (settings.text("agent.server").empty()) return std::nullopt;
  network::WebPeer server = web_peer(settings.text("agent.server"), trust.ca_file);
  server.pins = trust.pins;
  server.allows_plain = trust.allows_plain;
  return server;
}

std::optional<MetricsOutlet::Options> metrics_from(const Settings& settings, const std::string& cluster) {
  if (settings.text("agent.listen").empty()) return std::nullopt;
  const std::string& certificate = settings.text("agent.tls_certificate");
  const std::string& key = settings.text("agent.tls_key");
  if (certificate.empty() != key.empty())
    throw UsageError("agent.tls_certificate and agent.tls_key go together; set both, or neither");
  return MetricsOutlet::Options{.listen = http::parse_endpoint(settings.text("agent.listen")),
                                .jobstats_series = settings.is_on("agent.jobstats_series"),
                                .cluster = cluster,
                                .token_file = settings.text("agent.metrics_token_file"),
                                .certificate_file = certificate,
                                .key_file = key,
                                .allows_plain = settings.is_on("tls.allow_plain_http")};
}

void add_remote_devices(DeviceOptions& devices, const Settings& settings, const std::string& node,
                        const std::shared_ptr<NetworkProcess>& process) {
  if (const std::string& address = settings.text("gpu.dcgm"); !address.empty()) {
    network::WebPeer exporter = web_peer(for_node(address, node), "");
    exporter.allows_plain = true;  // Nothing is sent but the question.
    devices.gpu.dcgm = dcgm_reader(process, std::move(exporter));
  }
  if (const std::string& address = settings.text("energy.redfish"); !address.empty()) {
    network::WebPeer bmc = web_peer(for_node(address, node), settings.text("energy.redfish_ca_file"));
    if (const std::string& file = settings.text("energy.redfish_login_file"); !file.empty())
      bmc.authorization = "Basic " + wire::to_base64(read_secret_line(file));
    bmc.allows_plain = bmc.authorization.empty();
    devices.energy.redfish =
        redfish_reader(process, std::move(bmc), settings.number("energy.nodes_per_chassis"));
  }
}

}  // namespace crossjack
