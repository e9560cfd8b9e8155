#pragma once

#include "collect/slot/starter.h"
#include "programs/wrap/class_ad.h"

namespace crossjack::chirp {

// To a job's starter. Each failure throws an Error.
class Connection {
 public:
  // All its calls together take no longer than the timeout.
  Connection(const ChirpAddress& address, Seconds timeout);

  // They reach the job's ad with the starter's next update.
  void set(const std::vector<views::AdAttribute>& attributes);

 private:
  void await(short event) const;
  bool is_granted(const std::string& request);

  Seconds deadline_;
  Fd socket_;
};

}  // namespace crossjack::chirp
