#pragma once

#include <memory>

#include "base/net/http_client.h"
#include "collect/power/redfish.h"
#include "programs/agent/network/messages.h"

// The services for which the network process is a client of another host or daemon. Each is made from its
// Setup and answers its Requests; failures throw an Error.

namespace crossjack::network {

class ServerClient {
 public:
  explicit ServerClient(const WebPeer& server);
  ServerService::Answer answer(ServerService::Request request);

 private:
  http::Url url_;
  std::shared_ptr<http::Client> client_;
};

class RedisClient {
 public:
  explicit RedisClient(const RedisService::Setup& setup);
  Nothing answer(RedisService::Request request);

 private:
  Redis redis_;
};

class RedfishClient {
 public:
  explicit RedfishClient(const WebPeer& bmc);
  ChassisPower answer(Nothing /*request*/);

 private:
  Redfish service_;
};

class DcgmClient {
 public:
  explicit DcgmClient(const WebPeer& exporter);
  DcgmService::Answer answer(Nothing /*request*/);

 private:
  std::string path_;
  Redfish::Get get_;
};

class ChirpClient {
 public:
  explicit ChirpClient(Nothing /*setup*/) {}
  static Nothing answer(const ChirpService::Request& request);
};

}  // namespace crossjack::network
