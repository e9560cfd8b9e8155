#include "base/os/full_screen.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "base/os/host.h"
#include "base/os/terminal.h"
#include "base/text.h"

namespace crossjack {

bool FullScreen::is_possible() {
  return ::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1 && environment("TERM") != "dumb";
}

FullScreen::FullScreen()
    : signals_(signal_descriptor({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH})) {
  enter();
}

void FullScreen::enter() {
  ::tcgetattr(STDIN_FILENO, &before_);
  termios keys = before_;
  keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &keys);
  print("\x1b[?1049h\x1b[?25l\x1b[?7l");  // The other screen, with no cursor and no wrapping.
}

void FullScreen::leave() {
  std::fputs("\x1b[?7h\x1b[?25h\x1b[?1049l", stdout);
  std::fflush(stdout);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &before_);
}

std::size_t FullScreen::rows() {
  winsize size{};
  return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 1 ? size.ws_row : 24;
}

void FullScreen::show(std::string_view lines, std::string_view footer) {
  std::string frame = "\x1b[H";
  for (std::size_t row = rows(); row > 1; --row) frame += fmt::format("\x1b[2K{}\n", take_until(lines, '\n'));
  print(fmt::format("{}\x1b[2K{}", frame, footer));
}

std::optional<char> FullScreen::wait_for_key(Seconds timeout) {
  std::array<pollfd, 2> sources{{{signals_.get(), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}}};
  if (::poll(sources.data(), sources.size(), static_cast<int>(std::ceil(std::max(0.0, timeout) * 1000))) <= 0)
    return std::nullopt;
  if (char key = 0; sources[0].revents == 0) return ::read(STDIN_FILENO, &key, 1) == 1 ? key : quit;
  signalfd_siginfo signal{};
  if (::read(signals_.get(), &signal, sizeof signal) <= 0 || signal.ssi_signo == SIGWINCH)
    return std::nullopt;
  if (signal.ssi_signo != SIGTSTP) return quit;
  leave();
  ::raise(SIGSTOP);
  enter();
  return std::nullopt;
}

}  // namespace crossjack
