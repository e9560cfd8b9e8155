#include "programs/agent/network_process.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>

#include "base/os/clock.h"
#include "base/os/signals.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "programs/agent/network/channel.h"
#include "programs/agent/network/serve.h"

namespace crossjack {
namespace {

constexpr const char* network_task = "run the network process";

// /proc/self/exe is this very program, even after an upgrade has replaced its file.
pid_t spawn_network_process(const Fd& socket) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, socket.get(), stream);
  // systemd sends SIGTERM to both processes, and the last report must still go out.
  const sigset_t blocked = signal_set({SIGTERM, SIGINT, SIGPIPE});
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const std::vector<std::string> arguments{"crossjack-agent", network::process_argument};
  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, "/proc/self/exe", &actions, &attributes,
                                  null_terminated(arguments).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error("{}", errno_text(error));
  return pid;
}

// Until either side closes the socket. The pause keeps a flood from costing this process much.
void relay_log(const Fd& socket) {
  std::array<char, 4096> chunk;
  for (ssize_t got = 0; (got = ::read(socket.get(), chunk.data(), chunk.size())) != 0;) {
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return;
    for (std::string_view text(chunk.data(), static_cast<std::size_t>(got)); !text.empty();) {
      const std::string_view line = take_until(text, '\n');
      log_sparingly("{}", after_prefix(line, "crossjack-agent: ").value_or(line));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace

NetworkProcess::Child::Child() {
  auto ends = network::socket_pair();
  link_->socket = std::move(ends.first);
  thread_.emplace(ThreadOptions{network_task},
                  [link = link_, childs_end = std::make_shared<Fd>(std::move(ends.second))](
                      const std::stop_token& /*stop*/) {
                    attempt(network_task, [&] { run(*link, std::move(*childs_end)); });
                  });
}

// The kernel kills the process if the thread that started it ends, so one thread stays with it. No other
// thread uses its pid, which is free for reuse once it is reaped.
void NetworkProcess::Child::run(Link& link, Fd childs_end) {
  const pid_t pid = spawn_network_process(childs_end);
  childs_end = Fd();
  relay_log(link.socket);
  const bool was_wanted = link.is_wanted;
  ::kill(pid, SIGKILL);
  int status = 0;
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  if (was_wanted)
    log_sparingly("the network process ended with {} {}", WIFSIGNALED(status) ? "signal" : "status",
                  WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

NetworkProcess::Child::~Child() {
  link_->is_wanted = false;
  ::shutdown(link_->socket.get(), SHUT_RDWR);
}

NetworkProcess::Connection NetworkProcess::connect(network::Service service) {
  constexpr Seconds between_starts = 1;
  auto ends = network::socket_pair();
  const auto hand_to = [&](const Child& child) {
    return network::send_descriptor(child.socket(), ends.second, static_cast<std::uint32_t>(service));
  };
  const std::scoped_lock lock(mutex_);
  if (!child_ || !hand_to(*child_)) {
    child_.reset();
    std::this_thread::sleep_for(std::chrono::duration<double>(next_start_at_ - uptime()));
    next_start_at_ = uptime() + between_starts;
    ++starts_;
    if (!hand_to(child_.emplace())) throw network::ChannelError(network::ChannelError::Cause::closed);
  }
  return {std::move(ends.first), starts_};
}

void NetworkProcess::kill(std::uint64_t start) {
  const std::scoped_lock lock(mutex_);
  if (start == starts_) child_.reset();
}

}  // namespace crossjack
