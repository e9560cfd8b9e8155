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
  // After any other. Finished jobs go out at once; other news can wait for company.
  void publish_if_due();
  // Everything, with timelines: at the start, at the end, and every ten minutes.
  void publish_whole();

  // The tracker looked at everything just now.
  void note_watching();

  [[nodiscard]] Timestamp next_due() const { return due_at_; }

 private:
  void publish(bool whole, const std::vector<NodeUsage>& finished);
  void publish_live();
  void gather_warnings();
  // It starts over for a whole record, and after a failed write.
  void write_journal(const wire::Message& record, bool whole);
  // Returns the jobs that have finished.
  std::vector<NodeUsage> tell_jobs();

  Tracker& tracker_;
  Journal& journal_;
  Outlets outlets_;
  wire::NodeStatus status_;
  bool span_is_ours_ = false;
  Timestamp due_at_ = std::numeric_limits<Timestamp>::infinity();
  Timestamp whole_due_at_ = 0;
};

}  // namespace crossjack
