#pragma once

#include <map>
#include <set>

#include "schedulers/htcondor/history_reach.h"
#include "schedulers/htcondor/job_runs.h"

namespace crossjack::condor {

// One question to a schedd: gathers the jobs that match the query's ids, users and accounts from the queue,
// the history and the epoch history, in that order, so that a job which leaves the queue meanwhile is found.
class JobSearch {
 public:
  JobSearch(Tools& tools, const JobQuery& query, JobGatherer::OnJob on_job);

  // `also` is a further constraint.
  void read_queue(const std::string& also = "true");
  void read_history(std::optional<Bookmark> last);
  // Leaves out only the jobs of which every sign says that they left the queue before then.
  void read_history_since(Timestamp from);
  // Reads no more of the history than the query's ids need. Returns from when on it may lack some of their
  // jobs, or nothing if it has found them all.
  Figure read_history_of_ids();
  // Reads the epochs of restarted jobs, and passes on those that were held back for them.
  void finish(bool with_epochs = true);

  [[nodiscard]] std::optional<Bookmark> newest() const { return newest_; }
  // Those that it has run into. It does not look how far back the history goes.
  [[nodiscard]] const std::vector<Gap>& gaps() const { return gaps_; }
  [[nodiscard]] bool history_is_off() const;

 private:
  enum class Source { queue, history, bookmark, epochs };

  // What has been found of a job cluster that the query names.
  struct Found {
    std::set<std::string> ids;
    Figure size;
    Figure submitted_at;
    bool is_dag = false;
  };

  void ask(Source source, std::vector<std::string> options, const std::string& constraint);
  void ask_history(std::vector<std::string> options, const std::string& constraint,
                   Source source = Source::history);
  void take(Source source, const ClassAd& ad);
  void skip(Source source, std::string_view why);
  [[nodiscard]] bool has_all_of(const std::string& id) const;

  Tools& tools_;
  const JobQuery& query_;
  std::string constraint_;
  JobGatherer jobs_;
  Timestamp asked_at_ = 0;
  Figure last_left_at_;  // Of the ad of the history that was read last.
  std::map<std::string, Found> found_;
  std::optional<Bookmark> newest_;
  std::vector<Gap> gaps_;
};

// As a ClassAd string. Throws a UsageError for what cannot be a user's or an account's name.
std::string quoted_name(const std::string& name);

}  // namespace crossjack::condor
