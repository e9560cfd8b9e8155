#include "base/os/subprocess.h"

#include <csignal>
#include <thread>

#include "base/os/clock.h"
#include "support.h"

namespace crossjack::test {
namespace {

template <class Condition>
bool comes_true(Condition condition) {
  const Seconds deadline = uptime() + 30;
  while (!condition() && uptime() < deadline) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  return condition();
}

bool is_alive(const std::string& pid) {
  std::string status;
  std::getline(std::ifstream("/proc/" + pid + "/stat"), status);
  return !status.empty() && status.find(") Z ") == std::string::npos;
}

TEST(Subprocess, WhatAProgramStartedEndsWithIt) {
  std::stop_source stop;
  std::string printed;
  // A child, a child in a session of its own, and one that the shell waits for.
  const Invocation script{.arguments = {"sh", "-c",
                                        "sleep 100 & echo $!; setsid sh -c 'echo $$; exec sleep 100' & "
                                        "sh -c 'echo $$; exec sleep 100'; wait"},
                          .stop = stop.get_token()};
  const auto on_output = [&](std::string_view text) {
    printed += text;
    if (std::ranges::count(printed, '\n') == 3) stop.request_stop();
  };
  EXPECT_EQ(error_of([&] { run_program(script, on_output); }), "sh was stopped");
  std::istringstream pids(printed);
  for (std::string pid; pids >> pid;) EXPECT_TRUE(comes_true([&] { return !is_alive(pid); })) << pid;
}

TEST(Subprocess, TheTimeoutHoldsAfterAProgramHasClosedItsOutput) {
  EXPECT_THROW(output_of({.arguments = {"sh", "-c", "exec sleep 100 >&- 2>&-"}, .timeout = 0.1}),
               ProgramTimeout);
}

TEST(Subprocess, ADaemonThatKeepsStderrIsNeitherAwaitedNorKilled) {
  const std::string pid = output_of({{"sh", "-c", "sleep 100 >/dev/null & printf $!"}});
  ASSERT_TRUE(is_alive(pid));
  ::kill(std::stoi(pid), SIGKILL);
}

TEST(Subprocess, AComplaintAfterTheOutputIsGiven) {
  EXPECT_EQ(error_of([] {
              output_of({{"sh", "-c", "exec >&-; sleep 0.01; echo no database >&2; exit 1"}});
            }),
            "sh failed: no database");
}

TEST(Subprocess, AProgramDoesNotInheritOurIgnoringOfSigpipe) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  EXPECT_THAT(error_of([] { output_of({{"sh", "-c", "kill -PIPE $$"}}); }), HasSubstr("sh failed"));
  std::signal(SIGPIPE, before);
}

TEST(Subprocess, EndlessOutputIsRefused) {
  EXPECT_EQ(error_of([] { output_of({{"cat", "/dev/zero"}}); }), "cat wrote more than 256 MiB");
}

}  // namespace
}  // namespace crossjack::test
