#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/config/settings.h"
#include "schedulers/sign_in.h"

namespace crossjack {

// Nothing on this host vouches for the user.
class NoCredential : public Error {
 public:
  using Error::Error;
};

// The ways in which this host's daemons vouch for the user who runs this: MUNGE, and the schedulers' own.
class HostCredentials {
 public:
  HostCredentials() = default;
  // Throws a UsageError if client.server_user is unknown.
  explicit HostCredentials(const Settings& settings);

  void leave_out_munge();

  // Calls `is_accepted` with an Authorization header from each way in turn, until it returns true. A host can
  // run a munged whose key the server does not have. The way that is accepted comes first from then on.
  // Throws a NoCredential if no way gives a header.
  void offer(const std::string& target, const std::function<bool(const std::string&)>& is_accepted);

 private:
  struct Way {
    CredentialMaker make;
    std::string_view remedy;  // Empty if the way is not expected to work, so that its failure is no news.
    bool is_munge = false;
  };

  std::vector<Way> ways_;
  std::optional<std::uint32_t> server_uid_;
};

}  // namespace crossjack
