#include "programs/server/server.h"

#include <poll.h>

#include <csignal>

#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "programs/server/chores.h"
#include "programs/server/exports.h"
#include "programs/server/lead.h"
#include "programs/server/retention.h"
#include "programs/server/store_keeper.h"
#include "programs/server/summary_writer.h"

namespace crossjack {
namespace {

using Stop = const std::stop_token&;

void follow_schedulers(Chores& chores, const ServerOptions& options, Follower& follower,
                       SummaryWriter& summaries) {
  const Seconds poll = options.poll_interval;
  if (!options.schedulers.schedds.empty())
    chores.add({"follow HTCondor", poll, "htcondor"},
               [&, poll](Stop stop) { follower.poll_schedds(wall_time(), poll, stop); });
  if (follower.follows_slurm()) {
    chores.add({"follow Slurm's accounting", poll, "sacct"},
               [&](Stop stop) { follower.poll_slurm(wall_time(), stop); });
    chores.add({"audit the store against Slurm's accounting", std::min(poll, 2.0), "audit", 10 * poll},
               [&, poll](Stop stop) { follower.audit_slurm_if_due(wall_time(), poll, stop); });
  }
  if (options.write_jobstats)
    chores.add({"store Jobstats summaries in Slurm", poll, "jobstats"},
               [&](Stop stop) { summaries.write_new(wall_time(), stop); });
}

// A gap that nothing can fill must not keep health red. Reports on its time go on naming it.
void check_records(Follower& follower, Health& health, Timestamp now) {
  health.note_audits(follower.audits());
  if (const auto gap = follower.gap_in({now - 2 * day, now})) throw Error("{}", *gap);
}

void keep_exporting(Chores& chores, const ServerOptions& options, Store& store, JobFinder& jobs,
                    Follower& follower) {
  // After an outage, agents need a moment to hand in what they have kept.
  const Seconds begin = uptime() + std::min(options.exports.delay, 2 * minute);
  chores.add({"export jobs", options.exports.interval, "export"}, [&, begin](Stop stop) {
    if (uptime() >= begin) export_due(options.exports, store, jobs, follower, stop);
  });
}

void keep_tidy(Chores& chores, const ServerOptions& options, Store& store, const Reporter& reporter) {
  if (const Figure kept = options.keep_timelines)
    chores.add({"drop old timelines", 10 * minute, "retention", options.poll_interval},
               [&, kept = *kept](Stop stop) {
                 drop_old_timelines(store, wall_time() - kept, reporter.tariff().has_series(), stop);
               });
  if (store.is_shared())
    chores.add({"store the jobs of silent servers", 30}, [&](Stop) { settle_hearsay(store, wall_time()); });
}

}  // namespace

void run_server(ServerOptions options, const Reporter& reporter) {
  const Fd stop_signal = signal_descriptor({SIGTERM, SIGINT});
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  raise_file_limit();
  const SiteKey key = SiteKey::load(options.key_file);
  make_private_directory(options.store.directory);
  const Fd lock = lock_directory(options.store.directory);

  const auto store = open_store(options.store);
  Sessions sessions(*store, key);
  Access access(options.access, key, &sessions);
  AgentRegistry agents(*store);
  Collector collector(*store);
  Follower follower(*store, options.clusters, options.history, options.schedulers);
  JobFinder jobs(*store, collector, agents, follower, reporter);
  SummaryWriter summaries(*store, jobs, options.clusters);
  FactsKeeper facts(*store, collector, follower, jobs);
  LiveFinder live(*store, collector, agents, follower, options.redis, key);
  Health health;
  Api api(key, access, agents, collector, jobs, facts, live, health);
  ListingKeeper listings(*store, follower, jobs, options.rules);
  StoreKeeper keeper(*store, follower, agents, options.poll_interval);
  Portal portal(options.portal, api, access, sessions, listings);
  {
    options.http.max_body_bytes = wire::max_message_bytes;
    const http::Server server(
        options.http, [&](const http::Request& request) { return portal.handle(request, wall_time()); });
    log("listening on {}://{}:{}", options.http.certificate_file.empty() ? "http" : "https",
        options.http.listen.host, server.port());

    const Seconds poll = options.poll_interval;
    Lead lead(*store, health, [&](Chores& once) {
      follow_schedulers(once, options, follower, summaries);
      once.add({"sum up ended jobs for alerts", poll, "facts"},
               [&](Stop stop) { facts.catch_up(wall_time(), stop); });
      once.add({"list jobs for the portal", 2, "listing", poll},
               [&](Stop stop) { listings.keep_up(wall_time(), stop); });
      if (options.exports.is_on()) keep_exporting(once, options, *store, jobs, follower);
      keep_tidy(once, options, *store, reporter);
    });
    Chores chores(health);
    chores.add({"find out which server follows the scheduler", 1}, [&](Stop) { lead.keep(); });
    if (store->is_shared())
      chores.add({"share what agents say with other servers", 1}, [&](Stop) { agents.share(wall_time()); });
    chores.add({"vouch for the stored records", std::min(poll, 5.0), "records"},
               [&](Stop) { check_records(follower, health, wall_time()); });
    if (follower.follows_slurm())
      chores.add({"learn who Slurm's coordinators and operators are", 10 * poll, "sacctmgr", poll},
                 [&](Stop stop) { access.set_roles(slurm::read_roles(stop)); });
    if (reporter.tariff().has_series())
      chores.add({"read the hourly CO2 figures", SiteTariff::refresh_period, "carbon", poll},
                 [&](Stop) { reporter.tariff().refresh(); });
    chores.add({"read the jobs' listings", 2, "portal"}, [&](Stop) { listings.look_on(wall_time()); });
    chores.add({"store the jobs of silent nodes", 5}, [&](Stop) { collector.store_silent(wall_time()); });
    chores.add({"use the store", std::min(poll, 1.0), "store"}, [&](Stop) { keeper.use(); });
    chores.add({"check the store", 2, "store check", poll}, [&](Stop stop) { keeper.check_and_mend(stop); });
    if (options.redis) chores.add({"read Redis", 2, "redis"}, [&](Stop) { live.check_redis(); });
    pollfd stop{stop_signal.get(), POLLIN, 0};
    while (::poll(&stop, 1, -1) <= 0) continue;
  }
  collector.store_silent(std::numeric_limits<Timestamp>::infinity());
  agents.store_watches();
}

}  // namespace crossjack
