#include "schedulers/htcondor/history_reach.h"

#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>

#include "base/calendar_time.h"
#include "base/os/clock.h"
#include "base/text.h"
#include "schedulers/htcondor/ad_dates.h"

namespace crossjack::condor {
namespace {

// The first ad's dates may be older than its place, so the median of this many dates the history's start.
constexpr std::size_t sampled_ads = 5;
constexpr const char* place_attributes =
    "ClusterId,ProcId,CompletionDate,EnteredCurrentStatus,JobFinishedHookDone";

void ignore_skipped(std::string_view /*why*/) {}

// Of the local history, oldest first. Their names end as in history.20260131T235959.
std::vector<std::string> rotated_files(Tools& tools) {
  std::vector<std::string> files;
  if (tools.is_remote()) return files;
  const std::filesystem::path history = tools.setting("HISTORY");
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(history.parent_path(), unreadable)) {
    const std::string stamp = entry.path().extension();
    if (entry.path().stem() == history.filename() && stamp.size() == 16 && stamp[9] == 'T')
      files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

struct Place {
  Bookmark id;
  Figure left_at;
};

Place place_of(const ClassAd& ad) {
  const AdDates dates(ad, wall_time());
  Place place{bookmark_of(ad).value_or(Bookmark()), dates("EnteredCurrentStatus")};
  raise_to(place.left_at, dates("CompletionDate"));
  raise_to(place.left_at, dates("JobFinishedHookDone"));
  return place;
}

Timestamp start_of(const std::deque<Place>& oldest) {
  std::vector<Timestamp> times;
  for (const Place& place : oldest)
    if (place.left_at) times.push_back(*place.left_at);
  std::ranges::sort(times);
  return times.empty() ? wall_time() : times[(times.size() - 1) / 2];
}

// A schedd numbers job clusters, and the jobs in each, in order. So holes in the numbers show lost ads.
class IdCensus {
 public:
  void add(Bookmark id) {
    Cluster& cluster = clusters_[id.cluster];
    ++cluster.jobs;
    cluster.last_process = std::max(cluster.last_process, id.process);
  }

  // Up to that job cluster. `first` and `step` are the schedd's numbering.
  [[nodiscard]] double missing_jobs(std::uint32_t last, double first, double step) const {
    double clusters = std::floor((last - first) / step) + 1;
    double jobs = 0;
    for (auto each = clusters_.begin(); each != clusters_.upper_bound(last); ++each) {
      --clusters;
      jobs += std::max(0.0, each->second.last_process + 1.0 - each->second.jobs);
    }
    return std::max(0.0, clusters) + jobs;
  }

 private:
  struct Cluster {
    double jobs = 0;
    std::uint32_t last_process = 0;
  };
  std::map<std::uint32_t, Cluster> clusters_;
};

double count_in(Tools& tools, const char* setting, double otherwise) {
  return std::max(1.0, to_number<double>(tools.setting(setting)).value_or(otherwise));
}

// A submission that fails uses up a number too, so the less sign there is of rotation, the more holes it
// takes.
double harmless_holes(Tools& tools, std::size_t rotations) {
  constexpr double if_never_rotated = 100;
  constexpr double if_in_doubt = 5;
  if (tools.is_remote()) return if_in_doubt;
  if (rotations == 0) return if_never_rotated;
  return static_cast<double>(rotations) >= count_in(tools, "MAX_HISTORY_ROTATIONS", 2) ? 0 : if_in_doubt;
}

}  // namespace

std::string Bookmark::constraint() const {
  return fmt::format("ClusterId =?= {} && ProcId =?= {}", cluster, process);
}

std::optional<Bookmark> bookmark_of(const ClassAd& ad) {
  const Figure cluster = ad.number("ClusterId");
  const Figure process = ad.number("ProcId");
  if (!cluster || !process || std::max(*cluster, *process) >= 0x1p31) return std::nullopt;
  return Bookmark{static_cast<std::uint32_t>(*cluster), static_cast<std::uint32_t>(*process)};
}

std::string Gap::text(const std::string& schedd) const {
  const std::string when =
      span.from > 0 ? fmt::format("between {} and {}", local_minute(span.from), local_minute(span.to))
                    : "before " + local_minute(span.to);
  switch (cause) {
    case GapCause::history_off:
      return fmt::format(
          "jobs that ended {} are missing, since HISTORY was not set on the schedd {}; an admin can set HISTORY = $(SPOOL)/history there and run condor_reconfig",
          when, schedd);
    case GapCause::scan_limit:
      return fmt::format(
          "jobs that ended {} may be missing, since the schedd {} reads only its newest ads for another host; an admin can raise HISTORY_HELPER_MAX_HISTORY there and run condor_reconfig",
          when, schedd);
    case GapCause::unreadable_ad:
      return fmt::format(
          "a job that ended {} is missing, since an ad of the schedd {} cannot be read; an admin can mend or remove it in the file that `condor_config_val HISTORY` names there",
          when, schedd);
    case GapCause::rotated:
      break;
  }
  return fmt::format(
      "jobs that ended {} may be missing, since the history of the schedd {} does not reach back that far; an admin can raise MAX_HISTORY_LOG or MAX_HISTORY_ROTATIONS there, and give copies of the older history files, with the present ones, to `crossjack import` or --from",
      when, schedd);
}

std::optional<Gap> gap_since(Timestamp from, Tools& tools, const JobQuery& query, bool has_lost_ads) {
  const std::size_t rotations = rotated_files(tools).size();
  const std::size_t sample = rotations > 0 || tools.is_remote() ? sampled_ads : 1;
  std::deque<Place> oldest;
  tools.each_ad(
      "condor_history", {"-forwards", "-limit", std::to_string(sample)}, place_attributes, query,
      [&](const ClassAd& ad) { oldest.push_back(place_of(ad)); }, ignore_skipped);
  if (oldest.empty() || start_of(oldest) <= from) return std::nullopt;

  // An older schedd ignores -forwards, so only a whole scan is sure to end at the oldest ads.
  oldest.clear();
  IdCensus ids;
  double scanned = 0;
  tools.each_ad(
      "condor_q", {"-allusers"}, "ClusterId,ProcId", query,
      [&](const ClassAd& ad) { ids.add(bookmark_of(ad).value_or(Bookmark())); }, ignore_skipped);
  const auto count = [&](const ClassAd& ad) {
    ++scanned;
    ids.add(oldest.emplace_back(place_of(ad)).id);
    if (oldest.size() > sample) oldest.pop_front();
  };
  tools.each_ad("condor_history", {}, place_attributes, query, count, ignore_skipped);
  const Span lacking{from, start_of(oldest)};
  if (oldest.empty() || lacking.length() <= 0) return std::nullopt;
  if (tools.is_remote() && scanned == to_number<double>(tools.setting("HISTORY_HELPER_MAX_HISTORY")))
    return Gap{lacking, GapCause::scan_limit};
  const auto last = std::ranges::max(oldest, {}, [](const Place& place) { return place.id.cluster; });
  const double missing = ids.missing_jobs(last.id.cluster, count_in(tools, "SCHEDD_CLUSTER_INITIAL_VALUE", 1),
                                          count_in(tools, "SCHEDD_CLUSTER_INCREMENT_VALUE", 1));
  if (!has_lost_ads && missing <= harmless_holes(tools, rotations)) return std::nullopt;
  return Gap{lacking, GapCause::rotated};
}

std::optional<Bookmark> bookmark_before(Timestamp time, Tools& tools, const JobQuery& query) {
  std::string newest;
  for (const std::string& file : rotated_files(tools)) {
    struct stat status {};
    if (::stat(file.c_str(), &status) != 0 || static_cast<Timestamp>(status.st_mtime) + hour >= time) break;
    newest = file;
  }
  std::optional<Bookmark> last;
  if (!newest.empty())
    tools.each_ad(
        "condor_history", {"-file", newest, "-limit", "1"}, place_attributes, query,
        [&](const ClassAd& ad) { last = bookmark_of(ad); }, ignore_skipped);
  return last;
}

}  // namespace crossjack::condor
