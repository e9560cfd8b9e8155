#pragma once

#include "collect/command/command_devices.h"
#include "collect/command/descendants.h"
#include "collect/command/memory_meter.h"

namespace crossjack {

// Keeps the usage of a command and of all that it starts, with no privilege and no cgroup.
class CommandMeter {
 public:
  // Make it just before the command starts, as a child of this process. Or name a process to watch from
  // aside, which misses what its orphans do between samples.
  explicit CommandMeter(Timestamp start, std::optional<pid_t> watched = std::nullopt);

  // Not before the command has started, since it may start threads.
  void watch_devices(DeviceOptions options, DeviceShare device_share, Clock clock);

  // Children of this process that are no part of the command.
  void leave_out(std::vector<pid_t> helpers) { helpers_ = std::move(helpers); }

  void sample(Timestamp now);
  NodeUsage finish(Timestamp now);

  [[nodiscard]] const NodeUsage& usage() const { return usage_; }
  [[nodiscard]] std::size_t running() const { return processes_.processes().size(); }

 private:
  // What the children that this process has waited for used. That includes those of a shell that
  // replaced itself with us, so only changes count.
  struct Reaped {
    Inherited counts;
    Bytes high_water = 0;

    explicit Reaped(const Dir& proc);
    [[nodiscard]] Inherited since(const Reaped& earlier) const;
  };

  void take_sample(Timestamp now);

  Dir proc_{"/proc"};
  Reaped reaped_before_{proc_};
  Descendants descendants_;
  std::vector<pid_t> helpers_;
  ProcessSet processes_{{.own_descendants = true}};
  MemoryMeter memory_;
  NodeUsage usage_;
  std::optional<CommandDevices> devices_;
};

}  // namespace crossjack
