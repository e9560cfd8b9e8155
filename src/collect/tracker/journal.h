#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/os/fd.h"
#include "model/node_usage.h"
#include "model/wire/message.h"

namespace crossjack {

// What an agent needs to carry on after a restart: a message with full snapshots of the running jobs,
// followed by the brief snapshots since. Appending those is far cheaper than saving timelines each time.
// A failure to write is logged and never stops the measuring.
class Journal {
 public:
  struct State {
    wire::NodeStatus status;
    std::vector<NodeUsage> running;
  };

  explicit Journal(const std::string& directory, const char* name = "journal")
      : path_(directory + "/" + name) {}

  // Reads up to any damage, and calls `on_finished` for each job that has finished in the file. Throws an
  // Error if a later release wrote it.
  [[nodiscard]] State load(const std::function<void(NodeUsage)>& on_finished = {}) const;

  void start_over(const wire::Message& checkpoint);
  void append(const wire::Message& message);
  // Whether the last write failed. Only starting over mends that.
  [[nodiscard]] bool is_behind() const { return is_behind_; }

  // Keeps the last few finished jobs in the journal across start_over(), until they are forgotten. Their
  // files are the newest in the spool, so a crash can tear them.
  void keep_finished(std::string brief_snapshot);
  void forget_finished() { finished_.clear(); }

 private:
  void fall_behind(const Error& error);

  std::string path_;
  std::deque<std::string> finished_;
  bool is_behind_ = false;
  Fd file_;  // Closed after a failed write, since nothing may follow a torn record.
};

}  // namespace crossjack
