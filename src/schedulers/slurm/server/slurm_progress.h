#pragma once

#include <fmt/core.h>

#include "base/text.h"
#include "schedulers/record_store.h"

namespace crossjack {

// How far the store has followed some clusters, and what it is known to lack. It is kept in the store's
// cursors, so that it outlasts a restart and all servers and commands agree on it.
class SlurmProgress {
 public:
  enum Mark {
    followed_from,
    followed_to,
    wanted_from,      // An admin has asked for all jobs since, and sacct could not give them at once.
    verified_from,    // Records from before it may have been cut by a time window. Zero once none can be.
    outage_from,      // slurmctld may still be handing in the jobs that ended since.
    unrecorded_from,  // The last sample of the earliest job that agents measured and sacct does not have.
    unrecorded_job,   // Not a time: the id of the latest such job, whose record would come last.
    unreadable_from,  // Between these two, sacct gave rows that could not be read.
    unreadable_to,
  };

  SlurmProgress(RecordStore& store, const std::vector<std::string>& clusters)
      : store_(store), clusters_(join(clusters, ",")) {}

  [[nodiscard]] Figure get(Mark mark) const {
    const Figure time = store_.cursor(name_of(mark));
    return time == cleared ? std::nullopt : time;
  }

  void set(Mark mark, Figure time) {
    if (get(mark) != time) store_.put_cursor(name_of(mark), time.value_or(cleared));
  }

  // For a period of which all ended jobs have been read.
  void extend_back_by(Span read) {
    const Figure first = get(followed_from);
    if (first && read.from < *first && read.to >= *first - 1) set(followed_from, read.from);
  }

 private:
  static constexpr Timestamp cleared = -1;

  [[nodiscard]] std::string name_of(Mark mark) const {
    constexpr std::array names{"since",      "sacct",          "wanted",          "verified",     "outage",
                               "unrecorded", "unrecorded job", "unreadable from", "unreadable to"};
    return fmt::format("{} {}", names.at(mark), clusters_);
  }

  RecordStore& store_;
  std::string clusters_;
};

}  // namespace crossjack
