#include "programs/common/flags/rule_settings.h"

#include <fmt/core.h>
#include <cmath>
#include <deque>
#include "analysis/findings/rule.h"

namespace crossjack {
namespace {

using findings::Threshold;

std::vector<const Threshold*> all_thresholds() {
  std::vector<const Threshold*> all(findings::limit::shared.begin(), findings::limit::shared.end());
  for (const findings::Rule* rule : findings::all_rules)
    all.insert(all.end(), rule->thresholds.begin(), rule->thresholds.end());
  std::erase(all, nullptr);
  return all;
}

// As an admin would type it.
std::string usual_text(const Threshold& threshold) {
  const double usual = threshold.usual;
  if (threshold.type == SettingType::size) return memory_value(usual);
  if (threshold.type != SettingType::duration) return fmt::format("{:g}", usual);
  return std::fmod(usual, minute) == 0 ? fmt::format("{:g}m", usual / minute) : fmt::format("{:g}s", usual);
}

std::string_view value_name_of(SettingType type) {
  if (type == SettingType::share) return "SHARE";
  if (type == SettingType::size) return "SIZE";
  return type == SettingType::duration ? "TIME" : "N";
}

}  // namespace

void add_rule_settings() {
  static std::deque<std::string> texts;
  if (!texts.empty()) return;
  for (const Threshold* threshold : all_thresholds()) {
    const std::string& name = texts.emplace_back(fmt::format("advice.{}", threshold->key));
    add_setting({name, threshold->type, value_name_of(threshold->type),
                 texts.emplace_back(usual_text(*threshold)), nullptr, threshold->help});
  }
}

findings::Limits thresholds_in(const Settings& settings) {
  findings::Limits limits;
  for (const Threshold* threshold : all_thresholds())
    if (const double value = settings.number(fmt::format("advice.{}", threshold->key));
        value != threshold->usual)
      limits.set(*threshold, value);
  return limits;
}

}  // namespace crossjack
