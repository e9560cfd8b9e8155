#include "programs/server/sessions.h"

#include <algorithm>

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

std::vector<std::string_view> secrets_in(const http::Request& request) {
  std::vector<std::string_view> secrets;
  for (const auto cookie : split(http::header(request.headers, "cookie"), ';'))
    if (const auto secret = after_prefix(trim(cookie), cookie_start)) secrets.push_back(*secret);
  return secrets;
}

bool is_of_kind(const std::optional<Token>& token, TokenKind kind) { return token && token->kind == kind; }

}  // namespace

// A link's token expires when its session will, and the link is good for its first few minutes.
std::string Sessions::make_link(const Owner& who, Timestamp now, Figure ends_by) {
  const Timestamp session_end = std::min(now + session_lasts, ends_by.value_or(now + session_lasts));
  return tokens_.issue(TokenKind::link, who, now, session_end - now);
}

std::string Sessions::open(const http::Request& request, std::string_view code, bool over_tls,
                           Timestamp now) {
  const auto link =
      is_of_kind(tokens_.find(code, now), TokenKind::link) ? tokens_.take(code, now) : std::nullopt;
  if (!link || link->made_at + link_lasts < now)
    throw Refusal(401, "this link has been used or has expired; `crossjack web` prints a new one");
  close(request, over_tls, now);
  const Seconds lasts = link->expires_at - now;
  return cookie_of(tokens_.issue(TokenKind::session, link->owner, now, lasts), lasts, over_tls);
}

std::string Sessions::close(const http::Request& request, bool over_tls, Timestamp now) {
  for (const auto secret : secrets_in(request))
    if (is_of_kind(tokens_.find(secret, now), TokenKind::session)) tokens_.revoke(secret);
  return cookie_of("", 0, over_tls);
}

// Another program on this host can set a cookie of our name beside ours, so two count as none.
std::optional<Owner> Sessions::owner_of(const http::Request& request, Timestamp now) {
  const auto secrets = secrets_in(request);
  const auto session = secrets.size() == 1 ? tokens_.find(secrets.front(), now) : std::nullopt;
  if (!session || session->kind != TokenKind::session) return std::nullopt;
  return session->owner;
}

}  // namespace crossjack
