#pragma once

#include <optional>

#include "schedulers/htcondor/tools.h"

// How far back a schedd's history goes.

namespace crossjack::condor {

// A job's id, which its owner cannot edit, as a place in the history.
struct Bookmark {
  std::uint32_t cluster = 0;
  std::uint32_t process = 0;

  [[nodiscard]] std::string constraint() const;
  bool operator==(const Bookmark&) const = default;
};

std::optional<Bookmark> bookmark_of(const ClassAd& ad);

// The values are stored.
enum class GapCause { rotated, history_off, scan_limit, unreadable_ad };

// The records of jobs that left the queue in this span may be lacking.
struct Gap {
  Span span;
  GapCause cause = GapCause::rotated;

  // With the remedy after its first semicolon.
  [[nodiscard]] std::string text(const std::string& schedd) const;
};

// Nothing if the history goes back to `from`, or to the schedd's first jobs. A caller that has seen an ad
// vanish from it sets `has_lost_ads`.
std::optional<Gap> gap_since(Timestamp from, Tools& tools, const JobQuery& query, bool has_lost_ads = false);

// An ad that was written before `time`, as were all before it. Only the dates of rotated files can tell that,
// since the dates in an ad may be days older than its place.
std::optional<Bookmark> bookmark_before(Timestamp time, Tools& tools, const JobQuery& query);

}  // namespace crossjack::condor
