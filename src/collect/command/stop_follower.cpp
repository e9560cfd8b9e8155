#include "collect/command/stop_follower.h"

#include <fmt/core.h>

#include <csignal>

#include "base/os/process_files.h"

namespace crossjack {
namespace {

KernelFile stat_file_of(pid_t pid) { return Dir("/proc").file(fmt::format("{}/stat", pid).c_str()); }

// A process whose first thread has ended shows as a zombie, whatever its other threads do.
char state_in(const KernelFile& file) {
  const auto stat = parse_process_stat(file.read().value_or(""));
  return !stat || (stat->state == 'Z' && stat->threads > 1) ? '?' : stat->state;
}

}  // namespace

char state_of_process(pid_t pid) { return state_in(stat_file_of(pid)); }

StopFollower::StopFollower(pid_t parent, pid_t command, pid_t group_witness)
    : parent_(parent),
      command_(command),
      group_witness_(group_witness),
      parent_stat_(stat_file_of(parent)),
      command_stat_(stat_file_of(command)) {}

void StopFollower::restart(bool command_is_stopped) {
  phase_ = command_is_stopped ? Phase::both_stopped : Phase::running;
  group_is_stopped_ = false;
}

// The SIGCONT of a whole group may have come since we looked, and the parent will not repeat that one.
void StopFollower::stop(pid_t target) {
  ::kill(target, SIGSTOP);
  phase_ = Phase::stop_sent;
  if (state_in(parent_stat_) != 'T') ::kill(target, SIGCONT);
}

void StopFollower::look() {
  if (state_in(parent_stat_) != 'T') return;
  const char command = state_in(command_stat_);
  if (command == '?') return;
  if (group_witness_ != 0 && !group_is_stopped_ && state_of_process(group_witness_) == 'T') {
    stop(-command_);
    group_is_stopped_ = true;
  } else if (command == 'T' || command == 't') {
    phase_ = Phase::both_stopped;
  } else if (phase_ == Phase::running) {
    stop(command_);
  } else if (phase_ == Phase::both_stopped || command == 'Z') {
    ::kill(parent_, SIGCONT);
    restart(false);
  }
}

}  // namespace crossjack
