#pragma once

#include <string>
#include <vector>
#include "base/config/settings.h"
#include "base/text.h"
#include "model/check.h"

namespace crossjack {

// What `crossjack doctor` has found so far. A check changes nothing, and contacts only what the settings
// name.
struct Checkup {
  const Settings& settings;
  std::vector<Check> checks;

  void good(std::string link, std::string finding) {
    checks.push_back({std::move(link), Check::Status::good, std::move(finding)});
  }
  void skipped(std::string link, std::string why) {
    checks.push_back({std::move(link), Check::Status::skipped, std::move(why)});
  }
  void broken(std::string link, std::string cause, std::string fix) {
    checks.push_back({std::move(link), Check::Status::broken, std::move(cause), std::move(fix)});
  }
  // For the message of an Error, which has the remedy after its first semicolon.
  void failed(std::string link, std::string_view message, std::string_view otherwise) {
    const auto cause = take_until(message, ';');
    broken(std::move(link), std::string(cause), std::string(message.empty() ? otherwise : trim(message)));
  }
};

}  // namespace crossjack
