#pragma once

#include <vector>

#include "schedulers/htcondor/class_ad.h"

// A job's owner can edit any date in its ad. HTCondor notes most moments in several attributes, so an edited
// one can be outvoted by the rest.

namespace crossjack::condor {

// The daemons note one moment within this of each other.
inline constexpr Seconds same_moment = 3;

// Reads an ad's dates. Those that lie more than a day after `now` are unknown.
class AdDates {
 public:
  AdDates(const ClassAd& ad, Timestamp now) : ad_(ad), now_(now) {}

  [[nodiscard]] Figure operator()(const char* name) const { return possible(ad_.number(name)); }
  [[nodiscard]] Figure possible(Figure date) const;
  // QDate, unless the time in GlobalJobId or the job's first start shows that it was edited.
  [[nodiscard]] Figure submission(Figure global_id_time) const;

 private:
  const ClassAd& ad_;
  Timestamp now_;
};

// How many of the witnesses name that moment.
int votes_for(Figure moment, const std::vector<Figure>& witnesses);
// The moment that most witnesses name. `claimed` wins a tie.
Figure most_voted(Figure claimed, const std::vector<Figure>& witnesses);

}  // namespace crossjack::condor
