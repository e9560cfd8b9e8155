#include "chirp/wrapper.h"

#include <poll.h>
#include <sys/wait.h>

#include <csignal>

#include "chirp/connection.h"
#include "chirp/publish.h"
#include "os/clock.h"
#include "os/host.h"
#include "os/log.h"
#include "os/newer_calls.h"
#include "probes/power/shared_power.h"
#include "tracker/allowance.h"
#include "tracker/command/child.h"
#include "tracker/command/command_meter.h"
#include "tracker/command/descriptors.h"

namespace crossjack::chirp {
namespace {

// What the starter has put into the sandbox. It is read before the job can change it.
struct Sandbox {
  ChirpAddress address;
  SlotJob slot;
};

std::string file_named_by(const char* variable) {
  constexpr std::size_t longest = 1 << 20;
  return read_sandbox_file(Dir("."), environment(variable).value_or(""), longest).value_or("");
}

// HTCondor 23 moves a job into its cgroup only after starting it, and a child that we made before then would
// stay outside. The starter answers nothing until it has done that, so its answer is what to wait for.
Sandbox greet_starter() {
  constexpr Seconds patience = 10;
  const auto address = parse_chirp_config(file_named_by("_CONDOR_CHIRP_CONFIG"));
  if (!address) throw Error("HTCondor offers it no chirp");
  const Connection greeting(*address, patience);
  return {*address,
          parse_slot_ad(file_named_by("_CONDOR_MACHINE_AD") + "\n" + file_named_by("_CONDOR_JOB_AD"))};
}

DeviceOptions devices_for(const WrapOptions& options, const SlotJob& slot) {
  constexpr Seconds meter_interval = 2;
  // NVIDIA's library would wake the cards of other jobs, and take its memory from this one.
  DeviceOptions devices{{.library = slot.gpus == 0.0 ? "" : options.gpu_library, .profiling = false},
                        {.meters = {"cray", "hwmon", "rapl", "hwmon-cpu"},
                         .meter_interval = meter_interval,
                         .model = options.tariff.model}};
  const std::string path =
      options.power_file.empty() ? power_file_for(usual_socket_path()) : options.power_file;
  if (const SharedPower first = read_shared_power(path, wall_time()); first.watts) {
    devices.energy.idle_watts = first.idle_watts;
    devices.energy.agent = [path] { return ChassisPower{read_shared_power(path, wall_time()).watts}; };
  }
  return devices;
}

class Monitor {
 public:
  Monitor(const WrapOptions& options, Sandbox sandbox, std::optional<pid_t> watched = std::nullopt)
      : options_(options), sandbox_(std::move(sandbox)), meter_(start_, watched) {}

  void leave_out(std::vector<pid_t> helpers) { meter_.leave_out(std::move(helpers)); }

  // `has_ended` waits for that at most so long. The job is never the worse for what goes wrong in here.
  void follow(const std::function<bool(Seconds)>& has_ended) {
    constexpr Seconds first_interval = 0.25;
    constexpr Seconds longest_lateness = 3;
    const Seconds longest_interval = std::min(5.0, options_.every);
    attempt([&] {
      raise_file_limit();
      meter_.watch_devices(devices_for(options_, sandbox_.slot),
                           {.cpus = sandbox_.slot.cpus, .assigned_gpus = sandbox_.slot.assigned_gpus},
                           [origin = origin_] { return origin + uptime(); });
    });
    Allowance allowance(0.01, 0.1);
    Timestamp publish_at = 0;  // The first replaces what an earlier run has left in the ad.
    while (true) {
      // A sample that was frozen halfway seems to have cost all that time, so the rest after it is bounded.
      const Seconds wait = std::max(sampling_interval(now() - start_, first_interval, longest_interval),
                                    std::min(allowance.available_at() - now(), minute));
      const Timestamp due = now() + wait;
      const bool is_over = has_ended(wait);
      // HTCondor suspends a job by freezing it, and us with it.
      if (now() - due > longest_lateness) suspended_ += now() - due;
      if (is_over) return;
      const Timestamp began = now();
      attempt([&] { meter_.sample(began); });
      allowance.spend(now() - began, began);
      if (began < publish_at) continue;
      publish_at = began + options_.every;
      attempt([&] { publish(sandbox_.address, sandbox_.slot, meter_.usage(), options_.tariff, suspended_); });
    }
  }

  // Seen from aside, a job's last figures are there only until its parent has waited for it.
  void finish(bool from_aside) {
    attempt([&] {
      NodeUsage usage = meter_.finish(now());
      usage.complete = !from_aside || meter_.running() > 0;
      publish(sandbox_.address, sandbox_.slot, std::move(usage), options_.tariff, suspended_);
    });
  }

 private:
  [[nodiscard]] Timestamp now() const { return origin_ + uptime(); }

  void attempt(const std::function<void()>& work) const {
    try {
      work();
    } catch (const std::exception& error) {
      if (options_.verbose) log_line_sparingly(error.what());
    }
  }

  const WrapOptions& options_;
  Sandbox sandbox_;
  Timestamp origin_ = wall_time() - uptime();
  Timestamp start_ = now();
  Seconds suspended_ = 0;
  CommandMeter meter_;
};

// HTCondor sends a core file back only if its name has no pid, or the one that it knows.
void rename_core_file(pid_t job) {
  ::rename(fmt::format("core.{}", job).c_str(), fmt::format("core.{}", ::getpid()).c_str());
}

[[noreturn]] void stay_as_parent(const WrapOptions& options, Sandbox sandbox) {
  Monitor monitor(options, std::move(sandbox));
  std::optional<ChildCommand> job(std::in_place, options.command,
                                  ChildCommand::Needs{.standard_error = options.verbose});
  job->outlast_faults();
  std::optional<int> status;
  // An exception that got out of here would have the job run twice.
  [&]() noexcept {
    monitor.leave_out(job->helpers());
    monitor.follow([&](Seconds patience) { return (status = job->attend(patience)).has_value(); });
    if (WIFSIGNALED(*status) && WCOREDUMP(*status)) rename_core_file(job->pid());
    monitor.finish(false);
    job.reset();
  }();
  end_like(*status);
}

// The monitor is no child of the job's, hears none of its signals, and keeps none of its files open.
void leave_monitor_behind(const WrapOptions& options, Sandbox sandbox) {
  const pid_t job = ::getpid();
  const Fd end = open_process(job);
  if (!end) throw Error("--exec needs Linux 5.3");
  if (const pid_t middle = ::fork(); middle != 0) {
    if (middle > 0) ::waitpid(middle, nullptr, 0);
    return;
  }
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);
  ::setsid();
  close_descriptors_if(
      [&](int open) { return open != end.get() && (open != STDERR_FILENO || !options.verbose); });
  if (::fork() != 0) ::_exit(0);
  [&]() noexcept {
    Monitor monitor(options, std::move(sandbox), job);
    pollfd waiting{end.get(), POLLIN, 0};
    monitor.follow(
        [&](Seconds patience) { return ::poll(&waiting, 1, static_cast<int>(patience * 1000)) > 0; });
    monitor.finish(true);
  }();
  ::_exit(0);
}

// If our caller has blocked SIGCHLD, the job would find one pending for a child of ours.
void discard_child_signal() {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, SIGCHLD);
  const timespec at_once{};
  ::sigtimedwait(&only, nullptr, &at_once);
}

}  // namespace

void wrap(WrapOptions options) {
  // HTCondor looks for a job's program in the sandbox, and sets no PATH.
  if (std::string& program = options.command.front(); environment("_CONDOR_JOB_AD") &&
                                                      program.find('/') == std::string::npos &&
                                                      ::access(program.c_str(), X_OK) == 0 && !Dir(program))
    program.insert(0, "./");
  reserve_standard_streams();
  try {
    Sandbox sandbox = greet_starter();
    if (!options.exec)
      stay_as_parent(options, std::move(sandbox));
    else
      leave_monitor_behind(options, std::move(sandbox));
  } catch (const CannotStart&) {
    throw;
  } catch (const std::exception& error) {
    if (!environment("_CONDOR_JOB_AD")) {
      log("this is no HTCondor job, so it runs unmeasured; try `crossjack run -- COMMAND`");
    } else if (options.verbose) {
      log("the job runs unmeasured: {}", error.what());
    }
  }
  discard_child_signal();
  become(options.command);
}

}  // namespace crossjack::chirp
