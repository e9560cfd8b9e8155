#pragma once

#include "collect/tracker/journal.h"
#include "collect/tracker/tracker.h"
#include "programs/agent/chirp_outlet.h"
#include "programs/agent/metrics_outlet.h"
#include "programs/agent/power_outlet.h"
#include "programs/agent/redis_outlet.h"
#include "programs/agent/uplink.h"

namespace crossjack {

// Takes what the tracker has measured to the journal, the spool, the server and the outlets.
class Publisher {
 public:
  // Any may be null. Without an uplink there is no spool either.
  struct Outlets {
    Spool* spool;
    Uplink* uplink;
    RedisOutlet* redis;
    MetricsOutlet* metrics;
    ChirpOutlet* chirp = nullptr;
    PowerOutlet* power = nullptr;
  };

  // `status` has the spans that earlier agents watched.
  Publisher(Tracker& tracker, Journal& journal, Outlets outlets, wire::NodeStatus status);

  // After a regular sample.
  void publish_regular();
  // After any other. Finished jobs go out at once; other news is gathered for a moment first.
  void publish_if_due();
  // Full snapshots, with timelines: at the start, at the end, and every ten minutes.
  void publish_full();

  // Extends the span in which this node is known to have been watched.
  void note_watching();

  [[nodiscard]] Timestamp next_due() const { return due_at_; }

 private:
  // Brief snapshots, of the jobs that were sampled since the last message.
  void publish_brief(const std::vector<NodeUsage>& finished);
  // Spools the finished jobs, and returns a record for the journal that begins with their brief snapshots.
  wire::Message begin_record(const std::vector<NodeUsage>& finished);
  void send(Uplink::News news, const std::vector<NodeUsage>& finished, wire::Message& record);
  void publish_live();
  void gather_warnings();
  // Updates jobs' ads and the wrappers' power file, and returns the jobs that have finished.
  std::vector<NodeUsage> tell_jobs();

  Tracker& tracker_;
  Journal& journal_;
  Outlets outlets_;
  wire::NodeStatus status_;
  bool span_is_ours_ = false;
  Timestamp due_at_ = std::numeric_limits<Timestamp>::infinity();
  Timestamp full_due_at_ = 0;
};

}  // namespace crossjack
