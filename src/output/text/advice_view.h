#pragma once

#include <string>
#include <vector>

#include "analysis/sizing/history.h"

namespace crossjack::views {

// Advice, applied to a script.
struct ScriptAdvice {
  std::string subject;  // "fit.sh", "array 40"
  Advice advice;
  std::vector<std::string> fix;
  std::string path;  // Empty if the script is not at hand, and the lines only stand for its request.
  // Lines are changed in place, or added after the last changed one. Each has its ending.
  std::vector<std::string> before;
  std::vector<std::string> after;
  std::vector<std::string> notes;
  std::string_view part_noun;
};

// Its diff is one that `patch` takes.
std::string advice_text(const ScriptAdvice& result, bool colour);
std::string advice_json(const ScriptAdvice& result);

}  // namespace crossjack::views
