#pragma once

#include <string>
#include <vector>

#include "model/node_usage.h"
#include "os/fd.h"
#include "wire/message.h"

namespace crossjack {

// What an agent needs to carry on after a restart: a message with whole copies of the running jobs,
// followed by the routine messages since. Appending those is far cheaper than saving timelines each time.
// A failure to write is logged and never stops the measuring.
class Journal {
 public:
  struct State {
    wire::NodeStatus status;
    std::vector<NodeUsage> running;
  };

  explicit Journal(const std::string& directory) : path_(directory + "/journal") {}

  // Reads as far as the file is whole. Throws an Error if a later release wrote it.
  [[nodiscard]] State load() const;

  void start_over(const wire::Message& checkpoint);
  void append(const wire::Message& message);

 private:
  std::string path_;
  Fd file_;  // Closed after a failed write, since nothing may follow a torn record.
};

}  // namespace crossjack
