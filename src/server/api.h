#pragma once

#include "server/job_finder.h"

namespace crossjack {

// The routes of docs/openapi.yaml.
class Api {
 public:
  Api(const SiteKey& key, Access& access, AgentRegistry& agents, Collector& collector, JobFinder& jobs)
      : key_(key), access_(access), agents_(agents), collector_(collector), jobs_(jobs) {}

  // Every failure becomes a response.
  http::Response handle(const http::Request& request, Timestamp now);

 private:
  http::Response route(const http::Request& request, Timestamp now);
  http::Response take_message(const http::Request& request, Timestamp now);

  const SiteKey& key_;
  Access& access_;
  AgentRegistry& agents_;
  Collector& collector_;
  JobFinder& jobs_;
};

}  // namespace crossjack
