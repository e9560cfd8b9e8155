#include "base/os/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "base/os/clock.h"

namespace crossjack {
namespace {

constexpr std::size_t bar_width = 40;
constexpr std::size_t line_width = 72;
std::atomic<Seconds> shown_at = 0;

}  // namespace

void show_progress(Figure share, std::string_view text) {
  if (uptime() < shown_at + 0.1 || ::isatty(STDERR_FILENO) != 1) return;
  shown_at = uptime();
  const double done = std::clamp(share.value_or(0), 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(done * bar_width), '#');
  const std::string bar = share ? fmt::format("[{:<{}}] {:3.0f}%  ", filled, bar_width, done * 100) : "";
  std::fputs(fmt::format("\r{}{}", bar, text).c_str(), stderr);
}

void clear_progress() {
  if (shown_at.exchange(0) > 0) std::fputs(fmt::format("\r{:{}}\r", "", line_width).c_str(), stderr);
}

}  // namespace crossjack
