#include "programs/server/oidc/flows.h"

#include <algorithm>

#include "base/codec/sha256.h"
#include "base/os/clock.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "programs/server/access.h"
#include "programs/server/oidc/id_token.h"
#include "programs/server/oidc/user_mapping.h"

namespace crossjack::oidc {
namespace {

constexpr std::size_t tab_secret_bytes = 32;

std::string url_safe_digest(std::string_view text) { return to_base64url(Sha256().add(text).finish()); }

std::string derived(std::string_view purpose, std::string_view secret) {
  return url_safe_digest(fmt::format("{} {}", purpose, secret));
}

Refusal providers_refusal(std::string_view error, std::string_view description) {
  while (description.ends_with('.')) description.remove_suffix(1);
  return {403, fmt::format("the provider refused the sign-in ({}){}{}", excerpt(error),
                           description.empty() ? "" : ": ", excerpt(description))};
}

void throw_if_refused(const Document& answer) {
  if (answer.has("error")) throw providers_refusal(answer.text("error"), answer.text("error_description"));
}

}  // namespace

void Flows::refresh(const std::stop_token& stop) {
  if (provider_.refresh(stop)->keys.empty())
    throw Error("the sign-in provider publishes no EC key, and no RSA key of 2048 bits or more");
  if (!options().users.map_file.empty()) read_user_map(options().users.map_file);
}

BrowserStart Flows::start_in_browser() {
  if (options().redirect_uri.empty())
    throw Refusal(404, "signing in to the portal by OpenID Connect needs server.portal_url");
  const std::string secret = random_hex(tab_secret_bytes);
  const std::string endpoint = provider_.discovery()->authorization.text;
  const Form query{{"response_type", "code"},
                   {"client_id", options().client_id},
                   {"redirect_uri", options().redirect_uri},
                   {"scope", options().scope},
                   {"state", derived("state", secret)},
                   {"nonce", derived("nonce", secret)},
                   {"code_challenge", url_safe_digest(derived("verifier", secret))},
                   {"code_challenge_method", "S256"}};
  return {endpoint + (endpoint.find('?') == std::string::npos ? "?" : "&") + form_text(query), secret};
}

Owner Flows::finish_in_browser(const BrowserReturn& given) {
  // First, so that a made-up address cannot put its own error's text on the page.
  if (given.secret.size() != 2 * tab_secret_bytes || given.state != derived("state", given.secret))
    throw Refusal(403, "this sign-in was not begun in this tab; try again");
  if (!given.issuer.empty() && given.issuer != options().issuer.text)
    throw Refusal(403, "this sign-in came back from another provider");
  if (!given.error.empty()) throw providers_refusal(given.error, given.error_description);
  const Form form{{"grant_type", "authorization_code"},
                  {"code", given.code},
                  {"redirect_uri", options().redirect_uri},
                  {"code_verifier", derived("verifier", given.secret)}};
  return user_in(provider_.post(provider_.discovery()->token, form), derived("nonce", given.secret));
}

DeviceStart Flows::start_on_device() {
  const auto endpoint = provider_.discovery()->device_authorization;
  if (!endpoint)
    throw Refusal(404, "this site's sign-in provider has no device flow; ask an admin for a token");
  const Document answer = provider_.post(*endpoint, {{"scope", options().scope}});
  throw_if_refused(answer);
  // Not verification_uri_complete: typing the code shows that the sign-in is the user's own.
  // Google's answer has verification_url.
  const auto page =
      Address::parse(answer.text(answer.has("verification_uri") ? "verification_uri" : "verification_url"));
  if (!page || answer.text("device_code").empty() || answer.text("user_code").empty())
    throw Refusal(503, "the sign-in provider gave no device code, or no https page to enter it on");
  return {.device_code = answer.text("device_code"),
          .user_code = answer.text("user_code"),
          .url = page->text,
          .lasts = std::clamp(answer.number("expires_in").value_or(10 * minute), 1.0, hour),
          .interval = std::clamp(answer.number("interval").value_or(5), 1.0, hour)};
}

std::variant<DeviceWait, Owner> Flows::poll_for_device(const std::string& device_code) {
  const Form form{{"grant_type", "urn:ietf:params:oauth:grant-type:device_code"},
                  {"device_code", device_code}};
  const Document answer = provider_.post(provider_.discovery()->token, form);
  if (answer.text("error") == "authorization_pending") return DeviceWait::pending;
  if (answer.text("error") == "slow_down") return DeviceWait::slow_down;
  return user_in(answer, "");
}

Document Flows::claims_with_user(const Document& id_claims, const std::string& access_token) {
  const std::string& claim = options().users.claim;
  if (id_claims.has(claim) && (claim != "email" || id_claims.has("email_verified"))) return id_claims;
  const auto endpoint = provider_.discovery()->userinfo;
  if (!endpoint || access_token.empty() ||
      std::ranges::any_of(access_token, [](char c) { return c <= ' ' || c > '~'; }))
    return id_claims;
  Document claims = provider_.get(*endpoint, {{"authorization", "Bearer " + access_token}});
  if (claims.text("sub") != id_claims.text("sub"))
    throw Refusal(403, "the provider's userinfo is about another person than its ID token");
  return claims;
}

Owner Flows::user_in(const Document& grant, std::string_view nonce) {
  throw_if_refused(grant);
  try {
    const Timestamp now = wall_time();
    const SignedToken token = verified_id_token(grant.text("id_token"), provider_, nonce, now);
    // Without the signature, of which ECDSA allows two for one text.
    if (!tokens_.is_first_use(token.signed_text, now + oldest_id_token + 2 * clock_tolerance, now))
      throw Refusal(403, "the provider's ID token has been used before");
    Owner user = user_for(claims_with_user(token.claims, grant.text("access_token")), options().users);
    log("{} signed in by OpenID Connect, as the subject '{}'", user.name, excerpt(token.claims.text("sub")));
    return user;
  } catch (const Refusal& refusal) {
    log_sparingly("refusing a sign-in by OpenID Connect: {}", refusal.what());
    throw;
  }
}

}  // namespace crossjack::oidc
