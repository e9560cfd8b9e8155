#include "base/os/log.h"

#include <syslog.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <set>
#include <string>

#include "base/os/clock.h"
#include "base/os/progress.h"
#include "base/text.h"

namespace crossjack {
namespace {

std::atomic<bool> to_syslog = false;

}  // namespace

void log_to_syslog_too() { to_syslog = true; }

void log_line(std::string_view text) {
  const std::string safe = printable(text);
  if (to_syslog) ::syslog(LOG_USER | LOG_WARNING, "%s", safe.c_str());
  clear_progress();
  const std::string line = fmt::format("{}: {}\n", program_invocation_short_name, safe);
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
