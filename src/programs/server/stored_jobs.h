#pragma once

#include "programs/server/job_finder.h"
#include "store/sql/store.h"

namespace crossjack {

// The store, with all that it takes to make reports of its jobs. It starts no threads.
struct StoredJobs {
  StoredJobs(const StorePlace& place, const Settings& settings, const Reporter& reporter)
      : store(place),
        poller(store.runs, settings),
        finder(store.runs, store.peers, ingest, agents, poller, reporter) {}

  Store store;
  UsageIngest ingest{store.usages};
  AgentRegistry agents{store.watches, store.peers};
  SchedulerPoller poller;
  JobFinder finder;
};

}  // namespace crossjack
