#include "schedulers/htcondor/ad_dates.h"

#include <algorithm>
#include <cmath>

namespace crossjack::condor {

// Zero and -1 stand for none.
Figure AdDates::possible(Figure date) const { return date > 0.0 && date < now_ + day ? date : std::nullopt; }

Figure AdDates::submission(Figure global_id_time) const {
  constexpr Seconds clock_error = 10 * minute;  // QDate is by the clock of condor_submit's host.
  constexpr Seconds latest_materialization = 30 * day;
  const Figure queued = (*this)("QDate");
  const Figure created = possible(global_id_time);
  const Figure started = (*this)("JobStartDate");
  Figure time = queued ? queued : created;
  // The schedd makes the id after QDate. Of two dates that are far apart, the later is the less surprising.
  if (queued && created) {
    const Seconds lead = *queued - *created;
    const bool is_after_start = started && *queued > *started + same_moment;
    const bool is_late = lead > clock_error && (lead < latest_materialization || is_after_start);
    const bool is_early = -lead > latest_materialization && !(started && *created > *started);
    if (is_late || is_early || (lead > 0 && is_after_start)) time = created;
  }
  // One edited start must not move the submission, so it takes both.
  Figure latest = started;
  raise_to(latest, (*this)("JobCurrentStartDate"));
  raise_to(latest, (*this)("JobCurrentStartExecutingDate"));
  if (latest && (time ? *time > *latest + clock_error : ad_.has("QDate"))) return started ? started : latest;
  return time || !ad_.has("QDate") ? time : (*this)("EnteredCurrentStatus");
}

int votes_for(Figure moment, const std::vector<Figure>& witnesses) {
  return static_cast<int>(std::ranges::count_if(witnesses, [&](Figure witness) {
    return moment && witness && std::abs(*moment - *witness) <= same_moment;
  }));
}

Figure most_voted(Figure claimed, const std::vector<Figure>& witnesses) {
  for (const Figure& witness : witnesses)
    if (votes_for(witness, witnesses) > votes_for(claimed, witnesses) && votes_for(claimed, {witness}) == 0)
      claimed = witness;
  return claimed;
}

}  // namespace crossjack::condor
