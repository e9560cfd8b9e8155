#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "model/node_usage.h"
#include "model/spool_limits.h"

namespace crossjack {

// The final snapshots of jobs wait here, a file each, until the server has stored them. One thread adds while
// another delivers.
class Spool {
 public:
  explicit Spool(std::string directory, std::size_t max_bytes = largest_spool);
  ~Spool();

  // Kept in memory if the disk refuses it. A full spool drops its oldest, and says so.
  void add(const NodeUsage& usage);
  // Tries again to write those that the disk refused.
  void save();

  struct State {
    std::size_t jobs = 0;
    double fullness = 0;
    std::size_t dropped = 0;            // Since the agent started.
    std::vector<std::string> warnings;  // Each has its remedy after a semicolon.
  };

  State state();

  struct Batch {
    std::vector<std::string> snapshots;
    std::uint64_t last = 0;
    bool is_all = true;
  };

  // The oldest snapshots, about `bytes` of them. A damaged file is set aside under another name, and one that
  // a later release wrote is left as it is.
  Batch peek(std::size_t bytes);
  void remove(const Batch& delivered);

  // Makes what is waiting outlast a power cut. It is slow, so it is left for when delivery has failed.
  void sync();

 private:
  struct Entry {
    std::uint64_t number = 0;
    std::size_t bytes = 0;  // The room that it takes.
    std::string unwritten;
  };

  [[nodiscard]] std::string path_of(std::uint64_t number) const;
  [[nodiscard]] std::string half_full_warning() const;
  std::optional<std::string> content_of(const Entry& entry);
  std::optional<std::string> snapshot_in(const Entry& entry);
  void forget(std::uint64_t number);
  void drop_oldest();

  std::string directory_;
  std::size_t max_bytes_;
  std::mutex mutex_;
  std::deque<Entry> entries_;
  std::size_t bytes_ = 0;
  std::size_t dropped_ = 0;
  Seconds dropped_at_ = 0;
  bool has_unwritten_ = false;
  std::uint64_t next_number_ = 1;
  std::uint64_t synced_until_ = 0;
  std::uint64_t unreadable_ = 0;  // Only the delivering thread uses this and failed_reads_.
  int failed_reads_ = 0;
};

}  // namespace crossjack
