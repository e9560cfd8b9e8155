#pragma once

#include <mutex>

#include "model/wire/message.h"
#include "store/sql/store.h"

namespace crossjack {

// Summaries stay in the memory of the server that their agent reports to. Where the store is shared, this
// passes them on to it, so that every server can answer for the whole site. Safe to share between threads.
class Relay {
 public:
  explicit Relay(Store& store) : store_(store) {}

  // Only of a message that the collector has accepted.
  void note(const wire::Message& message, Seconds clock_offset, Timestamp now);
  // All that was noted before the call. Throws an Error.
  void pass_on();

 private:
  struct Noted {
    wire::Message message;
    Seconds clock_offset = 0;
    Timestamp heard_at = 0;
  };

  void write(std::span<const Noted> batch);

  Store& store_;
  std::mutex passing_mutex_;
  std::mutex mutex_;
  std::vector<Noted> noted_;
};

// Brings the usages with this raw id or SLUID up to what any server has heard of them.
void add_hearsay(std::vector<NodeUsage>& usages, Store& store, const std::string& name);

// Clears away what has gone silent, and stores what is left of it if its server has not.
void settle_hearsay(Store& store, Timestamp now);

}  // namespace crossjack
