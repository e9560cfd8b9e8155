#pragma once

#include <mutex>

#include "model/wire/message.h"
#include "store/sql/peer_table.h"
#include "store/sql/usage_table.h"

namespace crossjack {

// Brief snapshots stay in the memory of the server that their agent reports to. Where the store is shared,
// this passes them on to it, so that every server can answer for the whole site. Safe to share between
// threads.
class Relay {
 public:
  explicit Relay(sql::PeerTable& peers) : peers_(peers) {}

  // Only of a message that UsageIngest has accepted.
  void note(const wire::Message& message, Seconds clock_offset, Timestamp now);
  // Writes all that was noted before the call. Throws an Error.
  void pass_on();

 private:
  struct Noted {
    wire::Message message;
    Seconds clock_offset = 0;
    Timestamp heard_at = 0;
  };

  void write(std::span<const Noted> batch);

  sql::PeerTable& peers_;
  std::mutex passing_mutex_;
  std::mutex mutex_;
  std::vector<Noted> noted_;
};

// Updates the usages with this raw id or SLUID from newer samples that other servers have received.
void add_peer_usages(std::vector<NodeUsage>& usages, sql::PeerTable& peers, const std::string& name);

// Drops shared samples that are no longer updated. Stores a job's last sample if its own server has not.
void store_orphaned_usages(sql::PeerTable& peers, sql::UsageTable& usages, Timestamp now);

}  // namespace crossjack
