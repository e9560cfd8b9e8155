#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/os/log.h"
#include "model/spans.h"

namespace crossjack {

// A question to a scheduler.
struct JobQuery {
  std::vector<std::string> clusters;  // None means the local one.
  std::vector<std::string> ids;
  std::vector<std::string> users;  // Names or uids. None means all.
  std::vector<std::string> accounts;
  std::optional<Span> period;  // Jobs that were queued or running at some time in it.
  bool only_ended = false;     // Of those, the ones that ended in it.
  bool without_steps = false;
  Seconds timeout = minute;
  std::stop_token stop;
  // Hears each reason why the answer may lack jobs: a row that cannot be read, a history that does not reach
  // back far enough, or jobs that the asker may not see. A reason names its remedy.
  std::function<void(const std::string&)> on_gap = log_line_sparingly;
};

}  // namespace crossjack
