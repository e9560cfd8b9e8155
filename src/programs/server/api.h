#pragma once

#include "programs/server/facts_keeper.h"
#include "programs/server/health.h"
#include "programs/server/job_finder.h"
#include "programs/server/live_finder.h"

namespace crossjack {

// The routes of docs/openapi.yaml.
class Api {
 public:
  Api(const SiteKey& key, Access& access, AgentRegistry& agents, UsageIngest& ingest, JobFinder& jobs,
      FactsKeeper& facts, LiveFinder& live, Health& health)
      : key_(key),
        access_(access),
        agents_(agents),
        ingest_(ingest),
        jobs_(jobs),
        facts_(facts),
        live_(live),
        health_(health) {}

  // Every failure becomes a response.
  http::Response handle(const http::Request& request, Timestamp now);

 private:
  http::Response route(const http::Request& request, Timestamp now);
  std::string metrics(Timestamp now);
  LiveView live(const Viewer& viewer, const std::vector<std::string>& parts, std::string_view query,
                Timestamp now);
  http::Response facts(const Viewer& viewer, std::string_view query, Timestamp now);
  http::Response take_message(const http::Request& request, Timestamp now);

  const SiteKey& key_;
  Access& access_;
  AgentRegistry& agents_;
  UsageIngest& ingest_;
  JobFinder& jobs_;
  FactsKeeper& facts_;
  LiveFinder& live_;
  Health& health_;
};

}  // namespace crossjack
