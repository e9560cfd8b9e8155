#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>

#include "programs/server/job_finder.h"

namespace crossjack {

// Works out each job's listing when it changes, so that lists and overviews of a million jobs read no
// records or usages. It answers with the jobs that a viewer may see and no others. Safe to share between
// threads.
class ListingKeeper {
 public:
  // All listings are made anew if `rules` is not what it was when they were made.
  ListingKeeper(Store& store, SchedulerPoller& poller, JobFinder& jobs, std::string rules)
      : store_(store), poller_(poller), jobs_(jobs), rules_(std::move(rules)) {}

  void catch_up(Timestamp now, const std::stop_token& stop);
  // From one thread of one server, often. It rests after slow work, such as adding up a running array of
  // 100,000 tasks.
  void keep_up(Timestamp now, const std::stop_token& stop);
  // Every server calls this often, to read new listings and learn how many are still queued.
  void reload_index(Timestamp now);
  // Polls see new and running jobs only now and then, so this asks for the viewer's.
  void refresh(const Viewer& viewer, Timestamp now);

  // A reach that has an owner already is kept to that owner's jobs.
  ListingPage list(const Viewer& viewer, ListingQuery query);
  Overview overview(const Viewer& viewer, JobScope scope, Span period, Level groups);

 private:
  [[nodiscard]] double mark_of_rules() const;
  // False if there is no more to do.
  bool settle_some(Timestamp now);
  void list_anew(Unlisted& job, Timestamp now);

  Store& store_;
  SchedulerPoller& poller_;
  JobFinder& jobs_;
  std::string rules_;
  Seconds rests_until_ = 0;
  std::mutex mutex_;
  std::atomic<bool> catching_up_ = true;
  bool has_just_started_ = true;
};

}  // namespace crossjack
