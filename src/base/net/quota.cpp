#include "base/net/quota.h"

#include <algorithm>
#include <utility>

namespace crossjack::http {

bool Quota::Claim::take(std::size_t amount) {
  release();
  if (amount == 0) return true;
  if (!quota_.make_room(address_, amount)) return false;
  Holding& holding = quota_.holdings_[address_];
  place_ = holding.claims.insert(holding.claims.end(), this);
  amount_ = amount;
  quota_.set_amount(address_, holding.amount + amount);
  return true;
}

void Quota::Claim::release() {
  if (amount_ == 0) return;
  Holding& holding = quota_.holdings_.at(address_);
  holding.claims.erase(place_);
  quota_.set_amount(address_, holding.amount - std::exchange(amount_, 0));
}

std::size_t Quota::held_by(const std::string& address) const {
  const auto holding = holdings_.find(address);
  return holding == holdings_.end() ? 0 : holding->second.amount;
}

bool Quota::take_back_from(const std::string& address) {
  for (Claim* claim : holdings_.at(address).claims) {
    if (!claim->give_up_()) continue;
    claim->release();
    return true;
  }
  return false;
}

bool Quota::make_room(const std::string& address, std::size_t amount) {
  if (amount > std::min(in_all_, for_an_address_)) return false;
  while (held_by(address) + amount > for_an_address_)
    if (!take_back_from(address)) return false;
  while (held_ + amount > in_all_) {
    // Those that hold less than this address would are left alone.
    const std::size_t own = held_by(address);
    auto holder = largest_first_.begin();
    const auto holds_enough = [&] { return holder != largest_first_.end() && holder->first >= own + amount; };
    bool taken = false;
    while (!taken && holds_enough()) taken = take_back_from(std::string(holder++->second));
    if (!taken && (own == 0 || !take_back_from(address))) return false;
  }
  return true;
}

void Quota::set_amount(const std::string& address, std::size_t amount) {
  const auto holding = holdings_.find(address);
  const std::size_t before = std::exchange(holding->second.amount, amount);
  held_ = held_ - before + amount;
  largest_first_.erase({before, address});
  if (amount > 0) {
    largest_first_.emplace(amount, address);
  } else {
    holdings_.erase(holding);
  }
}

}  // namespace crossjack::http
