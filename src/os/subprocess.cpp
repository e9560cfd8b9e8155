#include "os/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "model/error.h"
#include "model/text.h"
#include "os/clock.h"
#include "os/files.h"

namespace crossjack {
namespace {

struct Pipe {
  Fd out;
  Fd in;

  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", errno_text());
    out = Fd(ends[0]);
    in = Fd(ends[1]);
  }
};

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  const auto name_of = [](std::string_view setting) { return setting.substr(0, setting.find('=')); };
  std::vector<std::string> settings;
  for (char** inherited = environ; *inherited != nullptr; ++inherited)
    if (std::ranges::find(changes, name_of(*inherited), name_of) == changes.end())
      settings.emplace_back(*inherited);
  for (const auto& change : changes)
    if (name_of(change) != change) settings.push_back(change);
  return settings;
}

// Libraries open sockets that would otherwise pass to the program.
void close_other_files(posix_spawn_file_actions_t& actions) {
#if __GLIBC_PREREQ(2, 34)
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#else
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator("/proc/self/fd", ignored))
    if (const int number = to_number<int>(file.path().filename().string()).value_or(0);
        number > STDERR_FILENO)
      posix_spawn_file_actions_addclose(&actions, number);
#endif
}

// A started program, which is killed unless it was waited for.
class Child {
 public:
  Child(const Invocation& invocation, const Fd& output, const Fd& errors) {
    const Fd input(::memfd_create("input", MFD_CLOEXEC));
    ::fchmod(input.get(), 0600);  // Some programs refuse to read a file that all may write.
    write_all(input, invocation.input, "a program's input");
    ::lseek(input.get(), 0, SEEK_SET);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
    close_other_files(actions);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const auto settings = environment_with(invocation.environment);
    const auto argv = null_terminated(invocation.arguments);
    const int error =
        posix_spawnp(&pid_, argv[0], &actions, &attributes, argv.data(), null_terminated(settings).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error == ENOENT) throw ProgramMissing("{} is not installed here, or not on PATH", argv[0]);
    if (error != 0) throw Error("cannot run {}: {}", argv[0], errno_text(error));
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (pid_ == 0) return;
    ::kill(pid_, SIGKILL);
    wait();
  }

  int wait() {
    int status = 0;
    while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) continue;
    pid_ = 0;
    return status;
  }

 private:
  pid_t pid_ = 0;
};

}  // namespace

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void run_program(const Invocation& invocation, const std::function<void(std::string_view)>& on_output) {
  constexpr std::size_t longest_complaint = 1000;
  const std::string& name = invocation.arguments.front();
  Pipe output;
  Pipe errors;
  Child child(invocation, output.in, errors.in);
  output.in = Fd();
  errors.in = Fd();

  std::string complaint;
  std::array<pollfd, 2> pipes{{{output.out.get(), POLLIN, 0}, {errors.out.get(), POLLIN, 0}}};
  std::array<char, 65536> chunk;
  const Seconds deadline = uptime() + invocation.timeout;
  while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
    if (invocation.stop.stop_requested()) throw Error("{} was stopped", name);
    if (uptime() > deadline)
      throw ProgramTimeout("{} did not finish in {}", name, format_duration(invocation.timeout));
    if (::poll(pipes.data(), pipes.size(), /*milliseconds*/ 200) <= 0) continue;
    for (pollfd& pipe : pipes) {
      if (pipe.revents == 0) continue;
      const ssize_t got = ::read(pipe.fd, chunk.data(), chunk.size());
      const std::string_view text(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
      if (text.empty()) {
        pipe.fd = -1;
      } else if (pipe.fd == output.out.get()) {
        on_output(text);
      } else {
        complaint += text.substr(0, longest_complaint - complaint.size());
      }
    }
  }
  if (child.wait() == 0) return;
  std::ranges::replace(complaint, '\n', ' ');
  throw Error("{} failed: {}", name, trim(complaint).empty() ? "it gave no reason" : trim(complaint));
}

std::string output_of(const Invocation& invocation) {
  std::string output;
  run_program(invocation, [&](std::string_view text) { output += text; });
  return output;
}

}  // namespace crossjack
