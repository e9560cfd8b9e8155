#include "programs/server/server.h"

#include <poll.h>

#include <csignal>

#include <algorithm>
#include "base/hostlist.h"
#include "base/net/certificate.h"
#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "programs/server/api.h"
#include "programs/server/compat/summary_writer.h"
#include "programs/server/exports.h"
#include "programs/server/leader_election.h"
#include "programs/server/own_certificate.h"
#include "programs/server/periodic_tasks.h"
#include "programs/server/retention.h"
#include "programs/server/store_keeper.h"

namespace crossjack {
namespace {

using Stop = const std::stop_token&;

void add_poll_tasks(PeriodicTasks& tasks, const std::vector<PollTask>& all, bool on_every_server) {
  for (const PollTask& task : all)
    if (task.on_every_server == on_every_server)
      tasks.add({task.what, task.period, task.link, task.retry}, task.work);
}

// A gap that nothing can fill must not keep health red. Reports on its time go on naming it.
void check_records(SchedulerPoller& poller, Health& health, Timestamp now) {
  health.note_audits(poller.audits());
  if (const auto gap = poller.gap_in({now - 2 * day, now})) throw Error("{}", *gap);
}

void keep_exporting(PeriodicTasks& tasks, const ServerOptions& options, StoredJobs& jobs) {
  // After an outage, agents need a moment to hand in what they have kept.
  const Seconds begin = uptime() + std::min(options.exports.delay, 2 * minute);
  tasks.add({"export jobs", options.exports.interval, "export"},
            [&, begin, is_set_up = false](Stop stop) mutable {
              if (!is_set_up)
                for (const auto& [url, selection] : set_up_exports(jobs.store.exports, options.exports))
                  log("exporting the {} to {}", selection.text(), url);
              is_set_up = true;
              if (uptime() >= begin) export_due(options.exports, jobs, stop);
            });
}

void follow_provider(PeriodicTasks& tasks, oidc::Flows& flows) {
  const Seconds period = flows.options().refresh_interval;
  tasks.add({"read the sign-in provider's keys", period, "oidc", std::min(period, 15.0)},
            [&](Stop stop) { flows.refresh(stop); });
}

void keep_tidy(PeriodicTasks& tasks, const ServerOptions& options, Store& store, const Reporter& reporter) {
  if (const Figure kept = options.keep_timelines)
    tasks.add({"drop old timelines", 10 * minute, "retention", options.poll_interval},
              [&, kept = *kept](Stop stop) {
                drop_old_timelines(store.usages, wall_time() - kept, reporter.tariff().has_series(), stop);
              });
  if (store.peers.exists())
    tasks.add({"store the jobs of silent servers", 30},
              [&](Stop) { store_orphaned_usages(store.peers, store.usages, wall_time()); });
}

// Says how the server can be reached, and what in its settings will keep someone out or let them listen in.
void announce(const ServerOptions& options, const std::vector<std::string>& known_pins, std::uint16_t port,
              Health& health) {
  const bool is_local = options.http.certificate_file.empty() && is_loopback_name(options.http.listen.host);
  log("listening on {}://{}:{}", is_local ? "http" : "https", options.http.listen.host, port);
  const std::string& file = options.http.pinned_certificate_file;
  if (const std::string pin = pin_of_file(file);
      !known_pins.empty() && std::ranges::count(known_pins, pin) == 0) {
    log("tls.server_pins lacks this server's pin, so agents and commands will refuse it; put the earlier {} back, or add {} on every host",
        file, pin);
  } else if (!is_local) {
    log("agents and commands know it by tls.server_pins: {}", pin);
  }
  if (options.allows_plain_http) {
    log("tls.allow_plain_http is on, so it also takes unencrypted requests from other hosts");
    health.note_plain_http_allowed();
  }
  if (!options.access.proxies.empty() && options.access.proxy_secret.empty()) {
    const char* const problem = "server.proxy_secret_file is not set, so no proxy's user header counts";
    log_line(problem);
    health.note("proxy", problem);
  }
}

}  // namespace

void run_server(ServerOptions options, const Settings& settings, const Reporter& reporter) {
  const Fd stop_signal = signal_descriptor({SIGTERM, SIGINT});
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  raise_file_limit();
  const SiteKey key = SiteKey::load(options.key_file);
  make_private_directory(options.store.directory);
  const Fd lock = lock_directory(options.store.directory);

  options.http.pinned_certificate_file = own_certificate(options.store.directory);

  Services services(options, key, settings, reporter);
  Store& store = services.jobs.store;
  SchedulerPoller& poller = services.jobs.poller;
  AgentRegistry& agents = services.jobs.agents;
  UsageIngest& ingest = services.jobs.ingest;
  Health& health = services.health;
  SummaryWriter summaries(store.runs, services.jobs.finder, options.clusters);
  StoreKeeper keeper(store, poller, agents, options.poll_interval);
  {
    options.http.max_body_bytes = wire::max_message_bytes;
    const http::Server server(options.http, [&](const http::Request& request) {
      const Timestamp now = wall_time();
      auto refusal = options.allows_plain_http ? std::nullopt : refuse_plain_http(services, request, now);
      return refusal ? std::move(*refusal) : handle_request(services, request, now);
    });

    announce(options, settings.list("tls.server_pins"), server.port(), health);

    const Seconds poll = options.poll_interval;
    const auto poll_tasks = poller.tasks(
        {poll, options.history, [&](Roles roles) { services.access.set_roles(std::move(roles)); }});
    LeaderElection election(store.database, health, [&](PeriodicTasks& once) {
      add_poll_tasks(once, poll_tasks, false);
      if (options.write_jobstats)
        once.add({"store Jobstats summaries in Slurm", poll, "jobstats"},
                 [&](Stop stop) { summaries.write_new(wall_time(), stop); });
      once.add({"work out the jobs' rows", 2, "listing", poll},
               [&](Stop stop) { services.rows.update_unless_resting(wall_time(), stop); });
      if (options.exports.is_on()) keep_exporting(once, options, services.jobs);
      keep_tidy(once, options, store, reporter);
      once.add({"drop old tokens", 10 * minute}, [&](Stop) { services.tokens.sweep(wall_time()); });
    });
    PeriodicTasks tasks(health);
    tasks.add({"find out which server follows the scheduler", 1}, [&](Stop) { election.keep(); });
    if (store.peers.exists())
      tasks.add({"share what agents say with other servers", 1}, [&](Stop) { agents.share(wall_time()); });
    tasks.add({"vouch for the stored records", std::min(poll, 5.0), "records"},
              [&](Stop) { check_records(poller, health, wall_time()); });
    add_poll_tasks(tasks, poll_tasks, true);
    if (reporter.tariff().has_series())
      tasks.add({"read the hourly CO2 figures", SiteTariff::refresh_period, "carbon", poll},
                [&](Stop) { reporter.tariff().refresh(); });
    tasks.add({"read the jobs' rows", 2, "portal"}, [&](Stop) { services.rows.reload_index(wall_time()); });
    tasks.add({"store the jobs of silent nodes", 5}, [&](Stop) { ingest.store_silent(wall_time()); });
    tasks.add({"use the store", std::min(poll, 1.0), "store"}, [&](Stop) { keeper.confirm_usable(); });
    tasks.add({"check the store", 2, "store check", poll}, [&](Stop stop) { keeper.check_and_mend(stop); });
    if (options.redis) tasks.add({"read Redis", 2, "redis"}, [&](Stop) { services.live.check_redis(); });
    if (services.sign_in) follow_provider(tasks, *services.sign_in);
    pollfd stop{stop_signal.get(), POLLIN, 0};
    while (::poll(&stop, 1, -1) <= 0) continue;
  }
  ingest.store_silent(std::numeric_limits<Timestamp>::infinity());
  agents.store_watches();
}

}  // namespace crossjack
