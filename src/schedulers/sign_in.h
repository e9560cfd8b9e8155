#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/units.h"

// Signing in to the server with a scheduler's own credentials, at sites that have no MUNGE.

namespace crossjack {

// Returns the value of the Authorization header for a request's path and query. With `reader`, only that uid
// can have the credential verified, if the scheduler can restrict it. Throws an Error.
using CredentialMaker =
    std::function<std::string(const std::string& target, std::optional<std::uint32_t> reader)>;

// How a scheduler's users on this host prove who they are.
struct SignInSetup {
  std::string munge_socket;   // Empty for the usual one.
  CredentialMaker maker;      // Null if the scheduler has no credentials of its own here.
  std::string_view remedy;    // For a user to whom `maker` gives nothing.
  bool before_munge = false;  // The scheduler is known not to use MUNGE, although a munged may run.
};

struct Identity {
  std::string name;  // Empty if this host knows no name for the uid.
  std::optional<std::uint32_t> uid;
};

// The credential may be good, but the scheduler cannot be asked now.
class CannotCheckCredential : public Error {
 public:
  using Error::Error;
};

// The server's side. Safe to share between threads.
class CredentialChecker {
 public:
  CredentialChecker() = default;
  CredentialChecker(const CredentialChecker&) = delete;
  CredentialChecker& operator=(const CredentialChecker&) = delete;
  virtual ~CredentialChecker() = default;

  // The first word of the Authorization header.
  [[nodiscard]] virtual std::string_view scheme() const = 0;
  // Throws an Error that says why the credential is refused, or a CannotCheckCredential.
  virtual Identity check(std::string_view credential, const std::string& target, Timestamp now) = 0;
};

// How a server verifies the credentials of the schedulers that it follows.
struct SignInChecks {
  std::string munge_socket;  // Empty for the usual one.
  std::vector<std::unique_ptr<CredentialChecker>> checkers;
};

}  // namespace crossjack
