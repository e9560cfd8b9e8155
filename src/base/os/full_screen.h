#pragma once

#include <termios.h>

#include <optional>
#include <string_view>

#include "base/os/fd.h"
#include "base/units.h"

namespace crossjack {

// Has the whole terminal from construction to destruction, and leaves it as it found it.
class FullScreen {
 public:
  static constexpr char quit = 'q';

  static bool is_possible();

  FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen() { leave(); }

  [[nodiscard]] static std::size_t rows();
  // The lines that fit, and the footer below them.
  static void show(std::string_view lines, std::string_view footer);
  // A signal to end reads as `quit`. Nothing after the time, or when the screen must be drawn again.
  std::optional<char> wait_for_key(Seconds timeout);

 private:
  void enter();
  void leave();

  termios before_{};
  Fd signals_;
};

}  // namespace crossjack
