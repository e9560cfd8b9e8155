#include "programs/server/oidc/call_limit.h"

#include "programs/server/access.h"

namespace crossjack::oidc {

CallLimit::Turn::Turn(CallLimit& limit, std::string address, Seconds now)
    : limit_(limit), address_(std::move(address)) {
  const std::scoped_lock lock(limit.mutex_);
  if (now >= limit.minute_ends_at_) {
    limit.calls_this_minute_.clear();
    limit.minute_ends_at_ = now + minute;
  }
  if (limit.being_served_.size() >= most_at_once ||
      limit.being_served_.count(address_) >= most_at_once_of_an_address ||
      ++limit.calls_this_minute_[address_] > most_in_a_minute_of_an_address)
    throw Refusal(429, "too many are signing in at once; try again in a moment");
  limit.being_served_.insert(address_);
}

CallLimit::Turn::~Turn() {
  const std::scoped_lock lock(limit_.mutex_);
  limit_.being_served_.erase(limit_.being_served_.find(address_));
}

}  // namespace crossjack::oidc
