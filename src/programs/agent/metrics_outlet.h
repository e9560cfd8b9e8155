#pragma once

#include "collect/tracker/tracker.h"
#include "programs/agent/remote.h"

namespace crossjack {

// Hands each sample to the network process, which serves /metrics from it. So a scrape costs this process
// nothing. The token, the certificate and its key follow their files.
class MetricsOutlet {
 public:
  struct Options {
    http::Endpoint listen;
    bool jobstats_series = false;
    std::string cluster;
    std::string token_file;
    std::string certificate_file;
    std::string key_file;
    bool allows_plain = false;  // Whether a token counts without TLS off loopback.
  };

  using Links = network::MetricsSnapshot::Links;

  // Throws an Error if it cannot listen, or cannot use one of the files.
  MetricsOutlet(std::shared_ptr<NetworkProcess> process, const Options& options);

  void post(const Tracker& tracker, Links links);
  [[nodiscard]] std::uint16_t port() const { return port_; }

 private:
  class Sender;

  explicit MetricsOutlet(const std::shared_ptr<Sender>& sender);

  std::uint16_t port_;
  Worker<network::MetricsSnapshot> worker_;
};

}  // namespace crossjack
