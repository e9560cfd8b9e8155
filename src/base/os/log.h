#pragma once

#include <fmt/core.h>

#include <exception>
#include <string_view>
#include <type_traits>
#include <utility>

namespace crossjack {

// Writes one line to stderr, after the program's name. Whatever the text holds, it stays one line.
void log_line(std::string_view text);

// For a program whose stderr nobody reads.
void log_to_syslog_too();

// Where in the source a call stands.
struct CallSite {
  constexpr explicit CallSite(const char* in_file = __builtin_FILE(), int at_line = __builtin_LINE())
      : file(in_file), line(at_line) {}

  std::string_view file;
  int line;
};

// For conditions that last. In ten minutes a text is written once, and a call site writes a few dozen texts,
// so one fault on many nodes cannot hide another. The texts beyond those are counted, and the count is
// logged.
void log_line_sparingly(std::string_view text, CallSite site = CallSite());

// How many texts have been left out for that limit since the program began.
std::size_t dropped_log_lines();

template <class... Args>
struct FormatAtCallSite {
  template <class Text>  // NOLINTNEXTLINE(google-explicit-constructor)
  consteval FormatAtCallSite(const Text& text, const char* file = __builtin_FILE(),
                             int line = __builtin_LINE())
      : format(text), site(file, line) {}

  fmt::format_string<Args...> format;
  CallSite site;
};

template <class... Args>
void log(fmt::format_string<Args...> format, Args&&... args) {
  log_line(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void log_sparingly(FormatAtCallSite<std::type_identity_t<Args>...> at, Args&&... args) {
  log_line_sparingly(fmt::format(at.format, std::forward<Args>(args)...), at.site);
}

// "cannot WHAT: REASON". Each `what` has a limit of its own, since one call site may run many tasks.
void log_failure(std::string_view what, std::string_view reason, CallSite site);

// Does the work, and logs what it throws. `what` completes "cannot ...". Returns whether the work succeeded.
template <class Work>
bool attempt(std::string_view what, const Work& work, CallSite site = CallSite()) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    log_failure(what, error.what(), site);
    return false;
  }
}

}  // namespace crossjack
