#pragma once

#include "programs/server/health.h"
#include "programs/server/job_row_keeper.h"
#include "programs/server/live_finder.h"
#include "programs/server/oidc/flows.h"
#include "programs/server/server.h"
#include "programs/server/stored_jobs.h"

namespace crossjack {

// The parts of a server that its routes and its periodic tasks share. It starts no threads.
struct Services {
  Services(const ServerOptions& options, const SiteKey& site_key, const Settings& settings,
           const Reporter& reporter)
      : key(site_key),
        portal(options.portal),
        jobs(options.store, settings, reporter),
        access(options.access, tokens, sessions, jobs.poller.sign_in_checks(settings)),
        rows(jobs.store.job_rows, jobs.store.runs, jobs.finder, options.rules),
        live(jobs.store.runs, jobs.store.peers, jobs.ingest, jobs.agents, jobs.poller, options.redis, key) {
    if (options.sign_in) sign_in.emplace(*options.sign_in, tokens);
  }

  const SiteKey& key;
  PortalOptions portal;
  StoredJobs jobs;
  Tokens tokens{jobs.store.tokens};
  Sessions sessions{tokens};
  std::optional<oidc::Flows> sign_in;  // If the site has an OpenID Connect provider.
  Access access;
  JobRowKeeper rows;
  LiveFinder live;
  Health health;
};

}  // namespace crossjack
