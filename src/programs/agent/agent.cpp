#include "programs/agent/agent.h"

#include <malloc.h>
#include <poll.h>
#include <sys/syscall.h>

#include <array>
#include <cmath>
#include <csignal>

#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "collect/power/shared_power.h"
#include "model/wire/usage_codec.h"
#include "programs/agent/publisher.h"
#include "programs/agent/task_hook.h"

namespace crossjack {
namespace {

// An ended job's counters last for as little as 0.1 ms, on a node whose CPUs may all be busy. A higher
// weight and, from Linux 6.12, a short time slice get this thread, and those that it starts, woken in time.
// It does without both if it is not allowed them.
void ask_to_be_woken_promptly() {
  struct {  // sched_attr, which the C library does not declare.
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice_nanoseconds, deadline, period;
  } attributes{sizeof attributes, SCHED_OTHER, 0, -15, 0, 100'000, 0, 0};
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

// After a crash the journal has a second record of the jobs that finished last, whose files in the spool may
// be torn or unwritten. Its timelines are coarser, so it is dated just earlier, and the server prefers the
// spool's.
void spool_again(Spool& spool, NodeUsage finished) {
  finished.sampled_at = std::nextafter(finished.sampled_at, 0.0);
  spool.add(finished);
}

// The clock and the watched spans carry over only within one boot.
wire::NodeStatus first_status(const AgentOptions& options, wire::NodeStatus earlier) {
  const std::string boot_id = read_boot_id(Dir(options.tracker.root));
  const auto is_of_this_boot = [&] { return earlier.clock_origin != 0 && earlier.boot_id == boot_id; };
  // All usages of a boot must share one clock origin, even if the journal is lost and the wall clock is set.
  Journal clock(options.state_directory, "clock");
  if (!is_of_this_boot()) earlier = clock.load().status;
  const bool same_boot = is_of_this_boot();
  wire::NodeStatus status{.cluster = options.tracker.cluster,
                          .boot_id = boot_id,
                          .clock_origin = same_boot ? earlier.clock_origin : wall_time() - uptime(),
                          .interval = options.tracker.interval,
                          .watched = same_boot ? std::move(earlier.watched) : std::vector<Span>(),
                          .version = CROSSJACK_VERSION};
  clock.start_over({.status = {.boot_id = boot_id, .clock_origin = status.clock_origin}});
  return status;
}

Uplink::Carrier carrier_to(const network::WebPeer& server, std::shared_ptr<NetworkProcess> process) {
  const auto remote = std::make_shared<Remote<network::ServerService>>(std::move(process), server);
  remote->open();
  return {server.url.text(), [remote](const auto& request) { return remote->ask(request); },
          [remote] { remote->cancel(); }};
}

AgentEnd measure_until(const Fd& stop, Tracker& tracker, Publisher& publisher, HookListener& hook,
                       const AgentOptions& options) {
  const Seconds interval = options.tracker.interval;
  // Any user can call the hook or cause cgroup events, so the samples that those lead to have a budget.
  CpuBudget budget(0.1, 1);
  for (Timestamp next_sample = tracker.now();;) {
    const Timestamp woken_at = tracker.now();
    const Seconds cpu_before = process_cpu_time();
    if (woken_at >= next_sample) {
      publisher.note_watching();
      tracker.sample_all();
      publisher.publish_regular();
      if (options.is_outdated()) return AgentEnd::outdated;
      next_sample = std::max(next_sample + interval, tracker.now() + interval / 2);
    } else {
      tracker.sample_due();
      hook.serve([&](pid_t pid) { tracker.sample_task_end(pid); });
      publisher.note_watching();
      publisher.publish_if_due();
      budget.spend(process_cpu_time() - cpu_before, woken_at);
    }

    const bool resting = budget.available_at() > tracker.now();
    const Timestamp wake_at = std::min(
        next_sample, resting ? budget.available_at() : std::min(tracker.next_due(), publisher.next_due()));
    std::array<pollfd, 3> sources{
        {{stop.get(), POLLIN, 0}, {tracker.descriptor(), POLLIN, 0}, {hook.descriptor(), POLLIN, 0}}};
    ::poll(sources.data(), resting ? 1 : sources.size(),
           static_cast<int>(std::ceil(std::max(0.0, wake_at - tracker.now()) * 1000)));
    if (sources[0].revents != 0) return AgentEnd::signalled;
  }
}

}  // namespace

AgentEnd run_agent(AgentOptions options) {
  const Fd stop = signal_descriptor({SIGTERM, SIGINT});
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  raise_file_limit();
  // One heap that keeps its pages: each sample would otherwise fault the same ones in again.
  ::mallopt(M_ARENA_MAX, 1);
  ::mallopt(M_TRIM_THRESHOLD, 1 << 20);
  ::mallopt(M_MMAP_THRESHOLD, 1 << 20);
  const bool signs = options.server || (options.redis && ::access(options.key_file.c_str(), F_OK) == 0);
  const auto key = signs ? std::optional(SiteKey::load(options.key_file)) : std::nullopt;
  make_private_directory(options.state_directory);
  const Fd lock = lock_directory(options.state_directory);

  std::optional<Spool> spool;
  if (options.server) spool.emplace(options.state_directory + "/spool");
  Journal journal(options.state_directory);
  Journal::State earlier = journal.load([&](NodeUsage finished) {
    journal.keep_finished(wire::encode_summary(finished));
    if (spool) spool_again(*spool, std::move(finished));
  });
  wire::NodeStatus status = first_status(options, std::move(earlier.status));
  options.tracker.clock_origin = status.clock_origin;
  Tracker tracker(options.tracker, std::move(earlier.running));

  std::optional<Uplink> uplink;
  if (options.server && key && spool) {
    uplink.emplace(carrier_to(*options.server, options.network), *key, *spool,
                   [origin = status.clock_origin] { return origin + uptime(); });
  }
  std::optional<RedisOutlet> redis;
  if (options.redis) redis.emplace(options.network, *options.redis, key);
  std::optional<MetricsOutlet> metrics;
  if (options.metrics) {
    metrics.emplace(options.network, *options.metrics);
    log("serving http{}://{}:{}/metrics", options.metrics->key_file.empty() ? "" : "s",
        options.metrics->listen.host, metrics->port());
  }
  ChirpOutlet chirp(options.network, options.tracker.root, options.chirp_every, std::move(options.tariff));
  PowerOutlet power(power_file_for(options.socket_path), options.tracker.interval);
  const auto if_any = [](auto& outlet) { return outlet ? &*outlet : nullptr; };
  Publisher publisher(tracker, journal,
                      {if_any(spool), if_any(uplink), if_any(redis), if_any(metrics), &chirp, &power},
                      std::move(status));
  HookListener hook(options.socket_path);
  log("measuring {} every {}, {}", options.tracker.node, format_duration(options.tracker.interval),
      options.server ? "for " + options.server->url.text() : "with no server to report to");
  if (::geteuid() != 0) log("not running as root, so other users' I/O cannot be read");

  ask_to_be_woken_promptly();
  tracker.catch_ends();
  const AgentEnd end = measure_until(stop, tracker, publisher, hook, options);
  publisher.note_watching();
  tracker.sample_all();
  publisher.publish_full();
  return end;
}

}  // namespace crossjack
