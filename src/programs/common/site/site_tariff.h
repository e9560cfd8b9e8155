#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "analysis/report/energy.h"
#include "base/config/settings.h"

namespace crossjack {

// The site's tariff, with its hourly carbon intensities kept up to date. Safe to share between threads.
class SiteTariff {
 public:
  static constexpr Seconds refresh_period = 15 * minute;

  // A service tells only of the last hours, so the server keeps all that it has told in the file `archive`.
  // Throws a UsageError if a setting is faulty.
  explicit SiteTariff(const Settings& settings, std::string archive = "");

  // All calls wait until the series has been read once. If that fails, it says so, and the yearly figure
  // stands.
  [[nodiscard]] std::shared_ptr<const Tariff> current() const;

  [[nodiscard]] bool has_series() const { return !file_.empty() || !url_.empty(); }

  // For the server; only this writes the archive. Throws an Error, after it has taken in what it could.
  void refresh() const;

 private:
  enum class Archiving { off, on };

  [[nodiscard]] std::string fetch() const;
  // With `reading_` locked.
  void read(Archiving archiving) const;

  std::string file_;
  std::string url_;
  std::string header_file_;
  std::string archive_;
  mutable std::mutex reading_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Tariff> tariff_;
  mutable std::atomic<bool> has_read_;
};

}  // namespace crossjack
