#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/net/http.h"
#include "programs/server/sessions.h"
#include "schedulers/poller.h"
#include "schedulers/sign_in.h"
#include "store/sql/owner.h"

namespace crossjack {

// A request that is turned down, with the HTTP status that says why.
class Refusal : public Error {
 public:
  Refusal(unsigned status, std::string_view reason) : Error("{}", reason), status_(status) {}
  [[nodiscard]] unsigned status() const { return status_; }

 private:
  unsigned status_;
};

struct Viewer {
  Owner who;
  Role role;
  bool by_session = false;
  Figure good_until;  // Of a token.

  // Their uid, if this host knows no name for it.
  [[nodiscard]] std::string shown_name() const;

  // A user sees their own jobs, a coordinator the account's, and an admin all.
  [[nodiscard]] bool may_see(const Run& run) const;
};

// Tells who is asking. Safe to share between threads.
class Access {
 public:
  struct Options {
    std::vector<std::string> admins;
    std::vector<std::string> proxies;
    std::string proxy_header;
    std::string proxy_secret;  // Without one, no proxy is believed.
  };

  Access(Options options, Tokens& tokens, Sessions& sessions, SignInChecks schedulers = {})
      : options_(std::move(options)),
        tokens_(tokens),
        sessions_(sessions),
        schedulers_(std::move(schedulers)) {}

  // Throws a Refusal.
  Viewer identify(const http::Request& request, Timestamp now);
  void set_roles(Roles roles);

 private:
  [[nodiscard]] std::string_view name_from_proxy(const http::Request& request) const;
  [[nodiscard]] Viewer authenticate(const http::Request& request, Timestamp now) const;

  Options options_;
  Tokens& tokens_;
  Sessions& sessions_;
  SignInChecks schedulers_;
  std::mutex mutex_;
  Roles roles_;
};

}  // namespace crossjack
