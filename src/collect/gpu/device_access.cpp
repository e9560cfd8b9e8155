#include "collect/gpu/device_access.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

namespace crossjack {
namespace {

bool may_read(const std::string& path) { return ::access(path.c_str(), R_OK) == 0; }

// For kernels without close_range(2). Other threads open more meanwhile, so this leaves room for those.
int descriptor_bound() {
  constexpr int room = 64;
  int highest = 0;
  for (const int descriptor : open_descriptors()) highest = std::max(highest, descriptor);
  return highest + room;
}

// Runs in the child. Other threads may have held locks, so nothing here allocates.
[[noreturn]] void answer_from_inside(int members, int to_parent, int bound,
                                     const std::vector<std::string>& paths, std::string& answers) {
  constexpr long close_range = 436;  // On every architecture. Older C libraries lack the name.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int kept = std::max(members, to_parent);
  const int last = ::syscall(close_range, kept + 1, ~0U, 0) == 0 ? kept : bound;
  for (int fd = 0; fd <= last; ++fd)
    if (fd != members && fd != to_parent) ::close(fd);
  if (::write(members, "0", 1) != 1) ::_exit(1);
  for (std::size_t i = 0; i < paths.size(); ++i) answers[i] = may_read(paths[i]) ? 'y' : 'n';
  ::_exit(::write(to_parent, answers.data(), answers.size()) < 0 ? 1 : 0);
}

// The child's end of the pipe closes as it exits.
bool has_exited_within(const Fd& from_child, int milliseconds) {
  pollfd hangup{from_child.get(), 0, 0};
  int ready = 0;
  while ((ready = ::poll(&hangup, 1, milliseconds)) < 0 && errno == EINTR) continue;
  return ready > 0;
}

void reap(pid_t child) {
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
}

}  // namespace

std::optional<std::vector<bool>> devices_open_to(const Dir& cgroup, const std::vector<std::string>& paths) {
  constexpr int timeout_milliseconds = 2000;
  struct statfs kind {};
  if (!cgroup || ::fstatfs(cgroup.descriptor(), &kind) != 0 ||
      (kind.f_type != CGROUP_SUPER_MAGIC && kind.f_type != CGROUP2_SUPER_MAGIC))
    return std::nullopt;
  const Fd members(::openat(cgroup.descriptor(), "cgroup.procs", O_WRONLY | O_CLOEXEC));
  std::array<int, 2> ends{};
  if (!members || !std::ranges::all_of(paths, may_read) || ::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
    return std::nullopt;
  const Fd from_child(ends[0]);
  Fd to_parent(ends[1]);
  std::string answers(paths.size(), '\0');
  const int bound = descriptor_bound();

  const pid_t child = ::fork();
  if (child == 0) answer_from_inside(members.get(), to_parent.get(), bound, paths, answers);
  if (child < 0) return std::nullopt;
  to_parent = Fd();
  if (has_exited_within(from_child, timeout_milliseconds)) {
    reap(child);
  } else {
    // The cgroup is frozen, or the kernel is stuck. Even a killed child may then take its time.
    ::kill(child, SIGKILL);
    std::thread(reap, child).detach();
  }
  if (::read(from_child.get(), answers.data(), answers.size()) != static_cast<ssize_t>(answers.size()))
    return std::nullopt;
  std::vector<bool> open;
  std::ranges::transform(answers, std::back_inserter(open), [](char answer) { return answer == 'y'; });
  return open;
}

}  // namespace crossjack
