#pragma once

#include <variant>

#include "programs/server/oidc/call_limit.h"
#include "programs/server/oidc/provider.h"
#include "programs/server/tokens.h"

namespace crossjack::oidc {

// The state, the nonce and PKCE's verifier all derive from the secret, which the browser's tab keeps. So any
// server of a site can finish what another began, and a code is of no use outside the tab that asked for it.
struct BrowserStart {
  std::string url;
  std::string secret;
};

// What the provider put in the portal's address, and the tab's secret.
struct BrowserReturn {
  std::string secret;
  std::string state;
  std::string code;
  std::string issuer;
  std::string error;
  std::string error_description;
};

struct DeviceStart {
  std::string device_code;
  std::string user_code;
  std::string url;
  Seconds lasts = 0;
  Seconds interval = 0;
};

enum class DeviceWait { pending, slow_down };

// The code flow with PKCE (RFC 7636) and the device flow (RFC 8628). Each step may throw a Refusal.
// Safe to share between threads.
class Flows {
 public:
  Flows(Options options, Tokens& tokens) : provider_(std::move(options)), tokens_(tokens) {}

  [[nodiscard]] const Options& options() const { return provider_.options(); }
  CallLimit& limit() { return limit_; }
  // Reads the provider's addresses and keys anew, and throws what would keep users from signing in.
  void refresh(const std::stop_token& stop);

  BrowserStart start_in_browser();
  Owner finish_in_browser(const BrowserReturn& given);
  DeviceStart start_on_device();
  std::variant<DeviceWait, Owner> poll_for_device(const std::string& device_code);

 private:
  Owner user_in(const Document& grant, std::string_view nonce);
  Document claims_with_user(const Document& id_claims, const std::string& access_token);

  Provider provider_;
  Tokens& tokens_;
  CallLimit limit_;
};

}  // namespace crossjack::oidc
