#pragma once

#include "analysis/live/live.h"
#include "programs/common/site/server_link.h"
#include "schedulers/scheduler.h"
#include "store/redis/live_board.h"

namespace crossjack {

// Gets the live view from the server, or from Redis where the site allows that and there is no server or it
// cannot be reached. A queue with live records, as HTCondor's is, serves where there is neither.
class LiveClient {
 public:
  struct Question {
    std::string cluster;  // Empty for this one.
    std::string id;       // Empty for a list.
    std::string user;
    bool all_users = false;
    LiveDetail detail;
  };

  LiveClient(const Settings& settings, const Scheduler* hint);

  // Throws an Error that names the cause and the next step.
  LiveView view(const Question& question);

 private:
  LiveView without_server(const Question& question, const std::string& cluster);
  LiveView from_queue(const Question& question);
  LiveView from_redis(const Question& question, const std::string& cluster);
  void learn_records(const std::string& cluster, const std::vector<std::string>& ids);
  LiveNodesByRawId nodes_in_redis(const std::string& cluster, const std::vector<std::string>& raw_ids);

  ServerLink server_;
  std::optional<LiveBoard> board_;
  const Scheduler& scheduler_;
  std::unique_ptr<RecordSource> source_;
  std::string local_cluster_;
  std::map<std::string, Run> records_;  // By raw id.
  std::vector<std::string> asked_ids_;
  std::string records_problem_;
  Seconds asked_at_ = 0;
};

}  // namespace crossjack
