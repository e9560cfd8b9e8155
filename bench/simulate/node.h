#pragma once

#include <deque>
#include <map>
#include <set>

#include "model/wire/message.h"
#include "noisy_job.h"
#include "schedule.h"

namespace crossjack {

// What one agent has to say, and when, by the rules of Publisher and Tracker: everything at each interval,
// with timelines every ten minutes; a finished job at once, with another message 2 s later; and a job that
// has just arrived after each eighth of its age.
class SimulatedNode {
 public:
  SimulatedNode(const Schedule& schedule, std::deque<NoisyJob>& models, int number, Timestamp now);

  // Notes what has become due, and returns when more will.
  Timestamp advance(Timestamp now);
  [[nodiscard]] bool has_news() const { return news_.any; }

  struct Report {
    wire::Message message;
    bool has_all_jobs = false;
    int finished_jobs = 0;
  };

  // The news stays until it has been delivered, and is joined by later news.
  Report report(Timestamp now);
  void note_delivery();

 private:
  struct News {
    bool any = false;
    bool all_jobs = false;
    std::set<std::int64_t> summaries;
    std::set<std::int64_t> copies;
    std::set<std::int64_t> finished;
  };

  NodeUsage& usage_of(std::int64_t job, Timestamp now);
  std::string final_copy(std::int64_t job, Timestamp now);
  [[nodiscard]] Timestamp next_early_sample(std::int64_t job, Timestamp now) const;

  const Schedule& schedule_;
  std::deque<NoisyJob>& models_;
  int number_;
  std::string boot_id_;
  std::map<std::int64_t, Timestamp> jobs_;  // With the time of each one's next early sample.
  Timestamp regular_at_ = 0;
  Timestamp whole_at_ = 0;
  Timestamp afterword_at_ = std::numeric_limits<Timestamp>::infinity();
  News news_;
  News later_news_;  // While a report is on its way.
  bool is_reporting_ = false;
};

}  // namespace crossjack
