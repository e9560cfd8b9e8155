#include "programs/agent/network/clients.h"

#include "base/net/site_key.h"
#include "base/text.h"
#include "collect/gpu/dcgm.h"
#include "model/wire/message.h"
#include "programs/agent/network/memory_file.h"
#include "programs/common/server_trust.h"
#include "programs/wrap/publish.h"

namespace crossjack::network {
namespace {

// A client reads its authorities as it is made, so their path need not last.
auto made_with_path_of(const FileCopy& authorities, const auto& make) {
  const MemoryFile file(authorities);
  try {
    return make(file.path());
  } catch (const Error& error) {
    throw Error("{}", file.renamed_in(error.what()));
  }
}

std::shared_ptr<http::Client> client_for(const WebPeer& peer, http::Client::Options limits) {
  return made_with_path_of(peer.authorities, [&](const std::string& path) {
    limits.ca_file = path;
    limits.pins = peer.pins;
    limits.allows_plain = peer.allows_plain;
    return std::make_shared<http::Client>(peer.url, limits);
  });
}

// It takes paths from the top of the peer's host.
Redfish::Get page_getter(WebPeer peer, http::Headers headers) {
  peer.url.prefix.clear();
  if (!peer.authorization.empty()) headers["authorization"] = peer.authorization;
  return [client = client_for(peer, {.timeout = 10, .max_response_bytes = 4 << 20}), host = peer.url.text(),
          headers = std::move(headers)](const std::string& path) {
    http::Response response = client->send({.target = path, .headers = headers});
    if (response.status != 200) throw Error("{}{} answers HTTP {}", host, path, response.status);
    return std::move(response.body);
  };
}

}  // namespace

ServerClient::ServerClient(const WebPeer& server)
    : url_(server.url), client_(client_for(server, {.connect_timeout = 10, .max_response_bytes = 65536})) {}

ServerService::Answer ServerClient::answer(ServerService::Request request) {
  try {
    const http::Response response =
        client_->send({"POST",
                       std::string(wire::message_path),
                       {{signature_header, request.signature}, {"content-type", "application/x-protobuf"}},
                       std::move(request.body)});
    const auto header = [&](const char* name) {
      return std::string(http::header(response.headers, name).substr(0, 256));
    };
    return {response.status, header(signature_header), header(challenge_header),
            std::string(trim(std::string_view(response.body).substr(0, 300)))};
  } catch (const UntrustedServer& error) {
    throw Error("{}; {}", error.what(), untrusted_server_remedy(url_));
  } catch (const Error& error) {
    throw Error(
        "{}; check that crossjack-server runs there, and listens on an address that this node can reach",
        error.what());
  }
}

RedisClient::RedisClient(const RedisService::Setup& setup)
    : redis_(made_with_path_of(setup.authorities, [&](const std::string& path) {
        RedisAddress address = setup.address;
        address.trust.ca_file = path;
        return Redis(std::move(address));
      })) {}

Nothing RedisClient::answer(RedisService::Request request) {
  std::vector<Redis::Command> commands;
  commands.reserve(request.commands.size());
  for (RedisService::Command& command : request.commands) commands.push_back(std::move(command.words));
  redis_.run(commands);
  return {};
}

RedfishClient::RedfishClient(const WebPeer& bmc)
    : service_(page_getter(bmc, {{"accept", "application/json"}}),
               bmc.url.prefix.find("/Chassis/") == std::string::npos ? "" : bmc.url.prefix) {}

ChassisPower RedfishClient::answer(Nothing /*request*/) {
  const Redfish::Power power = service_.read();
  return {power.watts, power.nodes};
}

DcgmClient::DcgmClient(const WebPeer& exporter)
    : path_(exporter.url.prefix.empty() ? "/metrics" : exporter.url.prefix),
      get_(page_getter(exporter, {})) {}

DcgmService::Answer DcgmClient::answer(Nothing /*request*/) { return {parse_dcgm_metrics(get_(path_))}; }

Nothing ChirpClient::answer(const ChirpService::Request& request) {
  chirp::send_update(request.address, request.attributes, request.is_last);
  return {};
}

}  // namespace crossjack::network
