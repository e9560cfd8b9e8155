#pragma once

#include <mutex>

#include "model/audit.h"
#include "schedulers/htcondor/schedd.h"
#include "schedulers/htcondor/server/condor_writer.h"

namespace crossjack {

// Keeps the store up with one schedd. It follows the history by the id of the last ad that it read, and not
// by dates, which may be out of order or edited. Failures throw an Error.
class ScheddPoller {
 public:
  ScheddPoller(RecordStore& store, const std::string& schedd)
      : store_(store), label_(schedd), schedd_(schedd) {}

  // From one thread. A first poll reaches `history` back.
  void poll(Timestamp now, Seconds history, const std::stop_token& stop);
  // From any thread.
  void copy(const JobQuery& query);
  // From when to when polls have read the history.
  Span followed(Timestamp now);
  // Why the store may lack some of the period's jobs, with the remedy. From any thread.
  std::optional<std::string> gap_in(Span period);
  // From the thread that polls. Reads the queue and all of the history again, and mends the store by them.
  AuditCount audit(Timestamp now, const std::stop_token& stop);
  std::string name() { return schedd_.name(); }

 private:
  std::optional<condor::Bookmark> bookmark();
  bool polls_cover(const JobQuery& query);
  void read_news(Timestamp now, Seconds history, const std::stop_token& stop);
  void close_vanished(Timestamp before);

  RecordStore& store_;
  std::string label_;
  condor::Schedd schedd_;
  int polls_ = 0;
  std::mutex mutex_;
  std::string problem_;  // Why the last poll failed.
};

}  // namespace crossjack
