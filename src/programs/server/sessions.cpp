#include "programs/server/sessions.h"

#include <algorithm>

#include "base/os/host.h"
#include "base/text.h"
#include "programs/server/access.h"

namespace crossjack {
namespace {

constexpr std::string_view cookie_start = "crossjack_session=";

// Without a Path it goes only to the API, under whatever prefix the browser reached that.
std::string cookie_of(std::string_view secret, Seconds lasts, bool over_tls) {
  return fmt::format("{}{}; Max-Age={:.0f}; HttpOnly; SameSite=Strict{}", cookie_start, secret, lasts,
                     over_tls ? "; Secure" : "");
}

// Another program on this host can set a cookie of our name beside ours, so two count as none.
std::string_view secret_in(const http::Request& request) {
  std::vector<std::string_view> secrets;
  for (const auto cookie : split(http::header(request.headers, "cookie"), ';'))
    if (const auto secret = after_prefix(trim(cookie), cookie_start)) secrets.push_back(*secret);
  return secrets.size() == 1 ? secrets.front() : "";
}

}  // namespace

// A session ends when the key that began it is no longer accepted.
std::vector<std::string> Sessions::digests_of(std::string_view kind, std::string_view secret) const {
  const std::string text = fmt::format("{} {} of the portal", kind, secret);
  std::vector<std::string> digests;
  std::ranges::transform(key_.accepted(), std::back_inserter(digests),
                         [&](const SiteKey& key) { return key.sign(SiteKey::Purpose::token, text); });
  return digests;
}

std::string Sessions::issue(std::string_view kind, const Owner& who, Timestamp now, Seconds lasts) {
  std::string secret = random_hex(16);
  tokens_.put({digests_of(kind, secret).front(), who, now + lasts}, now);
  return secret;
}

std::string Sessions::open(std::string_view code, bool over_tls, Timestamp now) {
  std::optional<SessionToken> link;
  for (const std::string& digest : digests_of("link", code))
    if (!link) link = tokens_.take(digest);
  if (!link || link->expires_at < now)
    throw Refusal(401, "this link has been used or has expired; `crossjack web` prints a new one");
  return cookie_of(issue("session", link->owner, now, session_lasts), session_lasts, over_tls);
}

std::string Sessions::close(const http::Request& request, bool over_tls) {
  for (const std::string& digest : digests_of("session", secret_in(request))) tokens_.take(digest);
  return cookie_of("", 0, over_tls);
}

std::optional<Owner> Sessions::owner_of(const http::Request& request, Timestamp now) {
  const auto secret = secret_in(request);
  if (secret.empty()) return std::nullopt;
  for (const std::string& digest : digests_of("session", secret))
    if (const auto session = tokens_.find(digest); session && session->expires_at >= now)
      return session->owner;
  return std::nullopt;
}

}  // namespace crossjack
