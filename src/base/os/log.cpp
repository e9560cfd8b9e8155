#include "base/os/log.h"

#include <syslog.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <set>
#include <string>

#include <map>
#include "base/os/clock.h"
#include "base/os/progress.h"
#include "base/text.h"

namespace crossjack {
namespace {

std::atomic<bool> to_syslog = false;
std::atomic<std::size_t> dropped_in_all = 0;

// What one call site has logged in a period.
struct SiteLog {
  std::set<std::string, std::less<>> written;
  std::size_t dropped = 0;
  std::size_t next_count_to_tell = 1;
  std::string last_dropped;

  void tell_count() const {
    log("{} more line{} of this kind left out so far; the last: {}", dropped, dropped == 1 ? "" : "s",
        last_dropped);
  }
};

void log_within_limit(const std::string& site, std::string_view text) {
  constexpr std::size_t most_lines_of_a_site = 50;
  static std::mutex mutex;
  static std::map<std::string, SiteLog> logs;
  static Seconds period_end = 0;

  const std::scoped_lock lock(mutex);
  if (uptime() >= period_end) {
    for (const auto& [name, past] : std::exchange(logs, {}))
      if (past.dropped * 10 > past.next_count_to_tell) past.tell_count();
    period_end = uptime() + 10 * minute;
  }
  SiteLog& own = logs[site];
  if (own.written.contains(text)) return;
  if (own.written.size() < most_lines_of_a_site) return log_line(*own.written.emplace(text).first);
  ++dropped_in_all;
  own.last_dropped = text;
  if (++own.dropped < own.next_count_to_tell) return;
  own.tell_count();
  own.next_count_to_tell *= 10;
}

}  // namespace

void log_to_syslog_too() { to_syslog = true; }

void log_line(std::string_view text) {
  const std::string safe = printable(text);
  if (to_syslog) ::syslog(LOG_USER | LOG_WARNING, "%s", safe.c_str());
  clear_progress();
  const std::string line = fmt::format("{}: {}\n", program_invocation_short_name, safe);
  std::fputs(line.c_str(), stderr);
}

void log_line_sparingly(std::string_view text, CallSite site) {
  log_within_limit(fmt::format("{}:{}", site.file, site.line), text);
}

void log_failure(std::string_view what, std::string_view reason, CallSite site) {
  log_within_limit(fmt::format("{}:{} {}", site.file, site.line, what),
                   fmt::format("cannot {}: {}", what, reason));
}

std::size_t dropped_log_lines() { return dropped_in_all; }

}  // namespace crossjack
