#pragma once

#include <functional>

#include "base/os/clock.h"
#include "collect/command/command_meter.h"
#include "programs/wrap/sandbox.h"
#include "programs/wrap/stretches.h"
#include "programs/wrap/wrap_options.h"

namespace crossjack::chirp {

// Measures a job, and publishes its figures in its ad. A failure here never affects the job.
class Monitor {
 public:
  // As for a CommandMeter, make it just before the job starts, or name a process to watch from aside.
  Monitor(const WrapOptions& options, Sandbox sandbox, std::optional<pid_t> watched = std::nullopt);

  void leave_out(std::vector<pid_t> helpers) { meter_.leave_out(std::move(helpers)); }

  // Samples until the job ends. `has_ended` waits for the end, for at most the time that it is given.
  void follow(const std::function<bool(Seconds)>& has_ended);

  // With the job's wait status, unless it was watched from aside.
  void finish(std::optional<int> status);

 private:
  [[nodiscard]] Timestamp now() const { return origin_ + uptime(); }
  void attempt(const std::function<void()>& work) const;
  void update(NodeUsage usage, bool is_final) const;

  const WrapOptions& options_;
  Sandbox sandbox_;
  Timestamp origin_ = wall_time() - uptime();
  Timestamp start_ = now();
  Seconds suspended_ = 0;
  CommandMeter meter_;
  std::optional<Stretches> stretches_;
};

}  // namespace crossjack::chirp
