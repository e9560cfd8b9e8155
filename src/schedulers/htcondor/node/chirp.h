#pragma once

#include "schedulers/htcondor/node/starter.h"

namespace crossjack::chirp {

struct AdAttribute {
  std::string name;
  std::string expression;  // At most 993 bytes, which is all that chirp takes.
};

// The text as a ClassAd expression, cut to what chirp takes; `undefined` if it is empty.
std::string ad_string(std::string_view text);

// A connection to a job's starter. Each failure throws an Error.
class Connection {
 public:
  // All its calls together take no longer than the timeout.
  Connection(const ChirpAddress& address, Seconds timeout);

  // The attributes reach the job's ad with the starter's next update.
  void set(const std::vector<AdAttribute>& attributes);

 private:
  void await(short event) const;
  bool is_granted(const std::string& request);

  Seconds deadline_;
  Fd socket_;
};

}  // namespace crossjack::chirp
