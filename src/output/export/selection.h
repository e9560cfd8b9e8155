#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/run.h"

namespace crossjack {

// Why a destination does not get a run.
enum class Omission { undated, other_account, local_job, before_since, before_set_up };

// Which ended runs one destination gets.
struct ExportSelection {
  std::vector<std::string> accounts;  // export.accounts, in which "*" stands for all.
  Figure since;                       // export.since.
  Figure set_up_at;                   // It counts only without `since`.
  bool wants_grid_jobs = false;       // Without `accounts`, a run must name a VO of its own.

  // Nothing for a run that is to be sent.
  [[nodiscard]] std::optional<Omission> omission_of(const Run& run) const;
  // Such as "jobs of the accounts osg that ended since 2026-01-01 00:00".
  [[nodiscard]] std::string text() const;
  // A sentence on that many runs, with what would have them sent.
  [[nodiscard]] std::string explain(Omission why, std::size_t runs) const;
};

}  // namespace crossjack
