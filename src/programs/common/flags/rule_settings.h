#pragma once

#include "analysis/findings/limits.h"
#include "base/config/settings.h"

namespace crossjack {

// Makes a setting advice.KEY of each rule's thresholds. Programs call it before they load their settings.
void add_rule_settings();

findings::Limits thresholds_in(const Settings& settings);

}  // namespace crossjack
