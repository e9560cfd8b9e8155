#pragma once

#include <memory>

#include "base/net/http_server.h"
#include "base/os/threads.h"
#include "programs/agent/network/memory_file.h"
#include "programs/agent/network/metrics_page.h"

namespace crossjack::network {

// Serves /metrics from the last snapshot, and decides who is shown jobs. Failures throw an Error.
class MetricsServer {
 public:
  explicit MetricsServer(MetricsService::Setup setup);
  MetricsService::Answer answer(MetricsService::Request request);

 private:
  // The earlier credentials stay in use if these cannot be used.
  void listen_with(const MetricsService::Credentials& credentials);
  http::Response respond(const http::Request& request);
  [[nodiscard]] std::optional<http::Response> refusal_of(const http::Request& request) const;

  MetricsService::Setup setup_;  // It changes only while there is no server.
  MetricsPage page_;             // For the scrapes' one thread.
  Guarded<std::shared_ptr<const MetricsSnapshot>> snapshot_;
  MemoryFile certificate_{FileCopy()};
  MemoryFile key_{FileCopy()};
  std::optional<http::Server> server_;
};

}  // namespace crossjack::network
