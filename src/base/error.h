#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace crossjack {

// A failure whose message is fit to show: it names the cause and, where there is one, the next step.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The caller asked for something that cannot be meant: exit status 2, or HTTP 400.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace crossjack
