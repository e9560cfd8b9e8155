#pragma once

#include <string>
#include <vector>

#include "model/report.h"

namespace crossjack::views {

struct AdAttribute {
  std::string name;
  std::string expression;  // At most 993 bytes, which is all that chirp takes.
};

// The text as an expression, cut to what chirp takes; `undefined` if it is empty.
std::string ad_string(std::string_view text);

// What is published in an HTCondor job's ad. Unknown figures are `undefined`, which clears an earlier run's.
std::vector<AdAttribute> chirp_attributes(const Report& job, bool is_final, bool is_since_checkpoint = false);

}  // namespace crossjack::views
