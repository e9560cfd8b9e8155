#pragma once

#include "store/sql/sql.h"

// The part of the store through which servers tell one another what they hear. Store describes it.

namespace crossjack::sql {

void put_peer_samples(Connection& database, std::span<const PeerStatus> agents,
                      std::span<const PeerUsage> usages);
std::vector<PeerStatus> peer_statuses_since(Connection& database, Timestamp heard_at);
std::vector<PeerUsage> peer_usages(Connection& database, std::span<const std::string> names);
void each_peer_usage(Connection& database, Span silent_at, const std::function<void(PeerUsage&&)>& visit);
void drop_peer_samples(Connection& database, Timestamp agents_heard_by, Timestamp usages_silent_by);

}  // namespace crossjack::sql
