#include "collect/roofline/marks.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <ctime>

#include "base/error.h"
#include "base/os/clock.h"

namespace crossjack::roofline {
namespace {

Seconds cpu_seconds_of(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(pid, &clock) == 0) ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

// Calls can nest and overlap, so only the outermost count.
struct Nesting {
  int depth = 0;
  const Mark* outermost = nullptr;

  // The mark that began the stretch which this one ends.
  const Mark* take(const Mark& mark) {
    if (mark.begins && depth++ == 0) outermost = &mark;
    return !mark.begins && depth > 0 && --depth == 0 ? outermost : nullptr;
  }
};

}  // namespace

MarkListener::MarkListener(const std::string& path)
    : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_un address{AF_UNIX, {}};
  if (path.size() >= sizeof address.sun_path)
    throw Error("{} is too long for a socket; set a shorter TMPDIR", path);
  path.copy(address.sun_path, path.size());
  if (::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(socket_.get(), SOMAXCONN) != 0)
    throw Error("cannot listen on {}: {}", path, errno_text());
  ::setenv("CROSSJACK_MARKS", path.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
}

void MarkListener::take(const Fd& caller, const std::function<Counts()>& counts_so_far) {
  constexpr std::size_t most_marks = 100'000;
  const timeval timeout{5, 0};
  ::setsockopt(caller.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  std::array<char, 256> text{};
  ucred identity{};
  socklen_t size = sizeof identity;
  if (::recv(caller.get(), text.data(), text.size() - 1, 0) <= 0 || marks_.size() == most_marks ||
      ::getsockopt(caller.get(), SOL_SOCKET, SO_PEERCRED, &identity, &size) != 0)
    return;
  Mark mark{identity.pid,   text[0] == '+', text.data() + 1, uptime(), cpu_seconds_of(identity.pid),
            counts_so_far()};
  if (mark.begins) mark.time = uptime();
  marks_.push_back(std::move(mark));
}

void MarkListener::start(std::function<Counts()> counts_so_far) {
  thread_ = std::jthread([this, counts_so_far = std::move(counts_so_far)](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [&] { ::shutdown(socket_.get(), SHUT_RDWR); });
    while (const Fd caller{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)})
      take(caller, counts_so_far);
  });
}

std::vector<Mark> MarkListener::finish() {
  thread_ = {};
  return std::move(marks_);
}

std::map<std::string, Region> regions_in(const std::vector<Mark>& marks, bool counted_by_process) {
  std::map<std::string, Region> regions;
  std::map<std::pair<std::string, pid_t>, Nesting> open;  // With pid 0, of all processes together.
  for (const Mark& mark : marks) {
    const Mark* const own = open[{mark.name, mark.pid}].take(mark);
    const Mark* const any = open[{mark.name, 0}].take(mark);
    if (own != nullptr) {
      regions[mark.name].cpu_seconds += mark.cpu_seconds - own->cpu_seconds;
      ++regions[mark.name].calls;
    }
    if (any != nullptr) regions[mark.name].seconds += mark.time - any->time;
    if (const Mark* const begin = counted_by_process ? own : any) {
      regions[mark.name].counts.add(mark.counts);
      regions[mark.name].counts.add(begin->counts, -1);
    }
  }
  return regions;
}

}  // namespace crossjack::roofline
