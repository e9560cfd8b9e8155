#pragma once

#include <string>
#include <vector>

#include "base/net/http_server.h"
#include "output/export/options.h"
#include "programs/common/site/reporter.h"
#include "programs/server/access.h"
#include "programs/server/oidc/options.h"
#include "store/redis/redis.h"
#include "store/sql/place.h"

namespace crossjack {

struct PortalOptions {
  std::optional<http::Url> url;
  std::string banner;
  std::string alerts_file;
};

struct ServerOptions {
  http::Server::Options http;
  bool allows_plain_http = false;  // Off loopback.
  Access::Options access;
  std::string key_file;
  StorePlace store;
  Figure keep_timelines;  // For so many seconds.
  std::vector<std::string> clusters;
  Seconds poll_interval = 30;
  Seconds history = 7 * day;
  bool write_jobstats = false;
  std::optional<RedisAddress> redis;

  ExportOptions exports;
  PortalOptions portal;
  std::optional<oidc::Options> sign_in;
  std::string rules;  // Changes with anything that would change a report.
};

// Serves until SIGTERM or SIGINT. Throws an Error if it cannot start.
void run_server(ServerOptions options, const Settings& settings, const Reporter& reporter);

}  // namespace crossjack
