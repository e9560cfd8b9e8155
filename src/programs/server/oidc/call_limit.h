#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "base/units.h"

namespace crossjack::oidc {

// Anyone may ask to sign in, and each such request waits for the provider on a thread that agents' reports
// also need. This bounds those threads, and the load that one address can put on the provider.
class CallLimit {
 public:
  static constexpr std::size_t most_at_once = 4;
  static constexpr std::size_t most_at_once_of_an_address = 2;
  static constexpr int most_in_a_minute_of_an_address = 600;  // A proxy is one address for a whole class.

  // Held while a request is served.
  class Turn {
   public:
    // Never waits. Throws a Refusal with status 429 if there is no room.
    Turn(CallLimit& limit, std::string address, Seconds now);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    CallLimit& limit_;
    std::string address_;
  };

 private:
  std::mutex mutex_;
  std::multiset<std::string> being_served_;
  std::map<std::string, int> calls_this_minute_;
  Seconds minute_ends_at_ = 0;
};

}  // namespace crossjack::oidc
