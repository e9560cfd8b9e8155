#pragma once

#include <string>
#include <vector>
#include "model/report.h"

// Requests as the options of a batch script.

namespace crossjack::slurm {

struct Option {
  std::string name;
  std::string value;

  [[nodiscard]] std::string line() const { return "#SBATCH --" + name + "=" + value; }
};

// In the terms that the job was asked for in, as far as its submission shows them. `gpus` are those that
// it will have, if that changes.
std::vector<Option> options_for(const Request& request, const Report& job, Figure gpus = std::nullopt);

// Dialect::word_fix.
Fix word_fix(const Finding& finding, const Request& shown, const Report& job);

std::string time_value(Seconds limit);  // "01:30:00"

}  // namespace crossjack::slurm
