#include "store/sql/damage.h"

#include <algorithm>

#include "base/os/log.h"
#include "base/text.h"

namespace crossjack::sql {

std::string DamagedRow::title() const {
  const std::string name = printable(
      fmt::format("job {}{}{}", raw_id.empty() ? job : raw_id, cluster.empty() ? "" : " on ", cluster));
  switch (kind) {
    case Kind::run:
    case Kind::missing_run:
      return "the record of " + name;
    case Kind::usage:
      return fmt::format("the measurements of {} from {}", name, printable(node));
    case Kind::facts:
      return "the alerts' facts of " + name;
    case Kind::job_row:
      return "the listing of " + name;
    case Kind::totals:
      break;
  }
  return "the portal's daily totals";
}

void Damage::note(const DamagedRow& row) {
  const std::string title = row.title();
  std::pair place(row.kind, row.key);
  if (const std::scoped_lock lock(mutex_); !rows_.try_emplace(std::move(place), row).second) return;
  log_sparingly("damaged in the store: {}", title);
}

void Damage::forget(const DamagedRow& row) {
  const std::scoped_lock lock(mutex_);
  rows_.erase({row.kind, row.key});
}

std::vector<DamagedRow> Damage::rows() const {
  const std::scoped_lock lock(mutex_);
  std::vector<DamagedRow> found;
  found.reserve(rows_.size());
  for (const auto& [place, row] : rows_) found.push_back(row);
  return found;
}

std::vector<DamagedRow> Damage::rows(DamagedRow::Kind kind) const {
  const std::scoped_lock lock(mutex_);
  std::vector<DamagedRow> found;
  for (auto at = rows_.lower_bound({kind, {}}); at != rows_.end() && at->second.kind == kind; ++at)
    found.push_back(at->second);
  return found;
}

bool Damage::has(DamagedRow::Kind kind, const DamagedRow::Key& key) const {
  const std::scoped_lock lock(mutex_);
  return !rows_.empty() && rows_.contains({kind, key});
}

bool Damage::has_usage_named(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return !name.empty() && std::ranges::any_of(rows_, [&](const auto& entry) {
    const DamagedRow& row = entry.second;
    return row.kind == DamagedRow::Kind::usage && (row.job == name || row.raw_id == name);
  });
}

void Damage::set_corruption(std::string message) {
  const std::scoped_lock lock(mutex_);
  corruption_ = std::move(message);
}

void Damage::set_loss(std::string message) {
  const std::scoped_lock lock(mutex_);
  loss_ = std::move(message);
}

bool Damage::is_lost() const {
  const std::scoped_lock lock(mutex_);
  return !loss_.empty();
}

std::optional<std::string> Damage::message() const {
  constexpr std::size_t most_titles = 5;
  const std::scoped_lock lock(mutex_);
  if (!loss_.empty()) return loss_;
  if (!corruption_.empty()) return corruption_;
  if (rows_.empty()) return std::nullopt;
  std::vector<std::string> titles;
  for (auto at = rows_.begin(); at != rows_.end() && titles.size() < most_titles; ++at)
    titles.push_back(at->second.title());
  if (rows_.size() > most_titles) titles.push_back(format_count(rows_.size() - most_titles) + " more rows");
  const DamagedRow::Kind worst = rows_.begin()->second.kind;
  const char* const remedy =
      worst == DamagedRow::Kind::run || worst == DamagedRow::Kind::missing_run
          ? "the server asks the scheduler for such records again. If this lasts, restore a backup, or drop the damaged rows with `crossjack-server repair`"
      : worst == DamagedRow::Kind::usage
          ? "restore a backup, or drop the damaged rows with `crossjack-server repair`"
          : "the server works those out again. If this lasts, run `crossjack-server repair`";
  return fmt::format("damaged in the store: {}; {}", join(titles, ", "), remedy);
}

}  // namespace crossjack::sql
