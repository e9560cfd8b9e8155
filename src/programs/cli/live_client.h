#pragma once

#include "analysis/live/live.h"
#include "programs/common/site/server_link.h"
#include "schedulers/htcondor/schedd.h"
#include "schedulers/slurm/sacct.h"
#include "store/redis/live_board.h"

namespace crossjack {

// Gets the live view from the server, or from Redis where the site allows that and there is no server or it
// cannot be reached. It never asks slurmctld. HTCondor's queue serves where there is neither.
class LiveClient {
 public:
  struct Question {
    std::string cluster;  // Empty for this one.
    std::string id;       // Empty for a list.
    std::string user;
    bool all_users = false;
    LiveDetail detail;
  };

  LiveClient(const Settings& settings, bool signs_of_condor);

  // Throws an Error that names the cause and the next step.
  LiveView view(const Question& question);

 private:
  LiveView from_redis(LiveBoard& board, const Question& question, const std::string& cluster);
  LiveView from_condor(const Question& question);
  void learn_records(const std::string& cluster, const std::vector<std::string>& ids);

  ServerLink server_;
  std::optional<LiveBoard> board_;
  bool on_condor_;
  std::string local_cluster_;
  std::optional<condor::Schedd> schedd_;
  slurm::Sacct sacct_;
  std::map<std::string, Run> records_;  // By raw id.
  std::vector<std::string> asked_ids_;
  std::string sacct_problem_;
  Seconds asked_at_ = 0;
};

}  // namespace crossjack
