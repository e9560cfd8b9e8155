#pragma once

#include <memory>
#include <mutex>
#include <stop_token>

#include "programs/server/oidc/encoding.h"
#include "programs/server/oidc/options.h"
#include "programs/server/oidc/signing_keys.h"

namespace crossjack::oidc {

// What the provider publishes about itself.
struct Discovery {
  Address authorization;
  Address token;
  std::optional<Address> device_authorization;
  std::optional<Address> userinfo;
  bool wants_secret_in_body = false;
  SigningKeys keys;
  Seconds read_at = 0;  // By uptime().
};

// Makes all calls to the provider. One that gets no usable answer throws a Refusal with status 503.
// Safe to share between threads.
class Provider {
 public:
  explicit Provider(Options options) : options_(std::move(options)) {}

  [[nodiscard]] const Options& options() const { return options_; }

  // Reads the provider's addresses and keys anew.
  std::shared_ptr<const Discovery> refresh(const std::stop_token& stop = {});
  // Never much older than the refresh interval, so that a withdrawn key stops working.
  std::shared_ptr<const Discovery> discovery();
  // If no known key fits, the provider may have a new one, so the keys are read again, at a bounded rate.
  bool has_signed(const SignedToken& token);

  // Posts as the client. The answer may be one of OAuth's errors, which has the member "error".
  Document post(const Address& endpoint, Form form);
  Document get(const Address& endpoint, http::Headers headers = {}, const std::stop_token& stop = {});

 private:
  http::Response send(const Address& endpoint, http::Request request, const std::stop_token& stop);

  const Options options_;
  std::mutex mutex_;
  std::shared_ptr<const Discovery> discovery_;
  Seconds next_search_for_key_ = 0;
  Seconds resting_until_ = 0;  // After a call that waited in vain, others fail at once for a while.
  std::string last_failure_;
};

}  // namespace crossjack::oidc
