#include "base/os/terminal.h"

#include <csignal>
#include <cstdio>

#include "base/error.h"
#include "base/os/fd.h"
#include "base/os/host.h"

namespace crossjack {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  // A program that ignores SIGPIPE for its sockets still ends quietly before `| head`.
  if (errno == EPIPE && std::signal(SIGPIPE, SIG_DFL) != SIG_ERR) std::raise(SIGPIPE);
  throw Error("cannot write the output: {}", errno_text());
}

bool wants_colour(int descriptor) {
  return ::isatty(descriptor) == 1 && !environment("NO_COLOR") && environment("TERM") != "dumb";
}

}  // namespace crossjack
