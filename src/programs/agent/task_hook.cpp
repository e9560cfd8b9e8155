#include "programs/agent/task_hook.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/os/clock.h"
#include "base/os/host.h"
#include "base/os/log.h"

namespace crossjack {
namespace {

// With the hook's own start, this stays within 200 ms.
constexpr int timeout_ms = 180;
constexpr int most_callers_at_once = 64;

Fd new_socket() { return Fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); }

bool call(int (*operation)(int, const sockaddr*, socklen_t), const Fd& socket, const std::string& path) {
  sockaddr_un address{AF_UNIX, {}};
  errno = ENAMETOOLONG;
  if (path.size() >= sizeof address.sun_path) return false;
  path.copy(address.sun_path, path.size());
  return operation(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

std::string hook_socket_path(const std::string& configured) {
  return configured.empty() ? usual_socket_path() : configured;
}

void ask_for_sample(const std::string& socket_path) {
  const Fd socket = new_socket();
  pollfd hang_up{socket.get(), POLLIN, 0};
  if (call(::connect, socket, socket_path)) ::poll(&hang_up, 1, timeout_ms);
}

HookListener::HookListener(std::string path) : path_(std::move(path)) {
  if (call(::connect, new_socket(), path_)) {
    log("another agent is listening on {}, so the TaskEpilog will not reach this one", path_);
    return;
  }
  // Jobs' users must be able to connect, whatever our umask is.
  const std::string directory = path_.substr(0, path_.rfind('/'));
  if (directory != path_ && ::mkdir(directory.c_str(), 0755) == 0) ::chmod(directory.c_str(), 0755);
  struct stat old {};
  if (::lstat(path_.c_str(), &old) == 0 && S_ISSOCK(old.st_mode)) ::unlink(path_.c_str());
  Fd socket = new_socket();
  if (call(::bind, socket, path_) && ::chmod(path_.c_str(), 0666) == 0 &&
      ::listen(socket.get(), SOMAXCONN) == 0) {
    socket_ = std::move(socket);
  } else {
    log("cannot listen on {} ({}), so the TaskEpilog will not work; see agent.socket", path_, errno_text());
  }
}

HookListener::~HookListener() {
  if (socket_) ::unlink(path_.c_str());
}

void HookListener::serve(const std::function<void(pid_t)>& sample) {
  for (int i = 0; i < most_callers_at_once; ++i) {
    const Fd caller(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    ucred identity{};
    socklen_t size = sizeof identity;
    if (!caller || ::getsockopt(caller.get(), SOL_SOCKET, SO_PEERCRED, &identity, &size) != 0) return;
    CpuBudget& budget = budgets_.try_emplace(identity.uid, 0.02, 0.5).first->second;
    if (budget.available_at() > uptime()) continue;
    const Seconds cpu_before = process_cpu_time();
    sample(identity.pid);
    budget.spend(process_cpu_time() - cpu_before, uptime());
  }
}

}  // namespace crossjack
