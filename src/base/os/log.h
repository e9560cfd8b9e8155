#pragma once

#include <fmt/core.h>

#include <exception>
#include <string_view>
#include <utility>

namespace crossjack {

// Writes one line to stderr, after the program's name. Whatever the text holds, it stays one line.
void log_line(std::string_view text);

// For a program whose stderr nobody reads.
void log_to_syslog_too();

// As log_line, but a text is written at most once in ten minutes. For conditions that last.
void log_line_sparingly(std::string_view text);

template <class... Args>
void log(fmt::format_string<Args...> format, Args&&... args) {
  log_line(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void log_sparingly(fmt::format_string<Args...> format, Args&&... args) {
  log_line_sparingly(fmt::format(format, std::forward<Args>(args)...));
}

// Does the work, and logs what it throws. `what` completes "cannot ...". Returns whether the work succeeded.
template <class Work>
bool attempt(std::string_view what, const Work& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    log_sparingly("cannot {}: {}", what, error.what());
    return false;
  }
}

}  // namespace crossjack
