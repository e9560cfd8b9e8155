#include "os/log.h"

#include <cerrno>
#include <cstdio>
#include <mutex>
#include <set>
#include <string>

#include "model/text.h"
#include "os/clock.h"

namespace crossjack {

void log_line(std::string_view text) {
  const std::string line = fmt::format("{}: {}\n", program_invocation_short_name, printable(text));
  std::fputs(line.c_str(), stderr);
}

void log_line_sparingly(std::string_view text) {
  constexpr std::size_t most_lines_in_a_period = 200;
  static std::mutex mutex;
  static std::set<std::string, std::less<>> written;
  static Seconds period_end = 0;

  const std::scoped_lock lock(mutex);
  if (uptime() >= period_end) {
    written.clear();
    period_end = uptime() + 10 * minute;
  }
  if (written.size() < most_lines_in_a_period && written.emplace(text).second) log_line(text);
}

}  // namespace crossjack
