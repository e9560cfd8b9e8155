#pragma once

#include "collect/tracker/watched_cgroup.h"

namespace crossjack {

// What a site's own programs have used inside a step's cgroup. The step's daemon starts them, so they are in
// its group: in Slurm an InitScript, the programs of SPANK plugins and, with PrologFlags=RunInJob, the Prolog
// and Epilog. On v1 that group is the step's own directory, in the memory hierarchy only.
class SiteShare {
 public:
  SiteShare(const WatchedCgroup& step, const StepLayout& layout);

  // The last reading stays when the group has gone.
  void read();
  [[nodiscard]] const Reading& reading() const { return reading_; }
  // Turns a reading of the step's cgroup into one of the user's work alone.
  void remove_from_step(Reading& step) const;

 private:
  const WatchedCgroup& step_;
  const StepLayout& layout_;
  CgroupProbe probe_;
  Reading reading_;
};

// Takes the site's use out of a reading. Limits stay, and the high-water mark becomes a lower bound.
void remove_site_use(Reading& reading, const Reading& site);

// For a cgroup in which only the site's Epilog can still run: totals stay as `tally` has them, and no
// memory is in use.
void hold_at_end(Reading& reading, const Tally& tally);

}  // namespace crossjack
