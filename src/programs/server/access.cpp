#include "programs/server/access.h"

#include <algorithm>

#include "base/codec/sha256.h"
#include "base/net/munge.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "base/text.h"

namespace crossjack {

std::string Viewer::shown_name() const {
  return who.name.empty() && who.uid ? std::to_string(*who.uid) : who.name;
}

bool Viewer::may_see(const Run& run) const {
  return role.admin || who.owns(run) || std::ranges::count(role.accounts, run.account) > 0;
}

std::string_view Access::name_from_proxy(const http::Request& request) const {
  const auto name = http::header(request.headers, to_lower(options_.proxy_header));
  if (name.empty() || options_.proxies.empty() || options_.proxy_secret.empty()) return "";
  const bool is_proxy = std::ranges::count(options_.proxies, request.peer) > 0;
  // Comparing digests takes a time that says nothing about the secret.
  const auto secret = http::header(request.headers, "crossjack-proxy-secret");
  if (is_proxy && Sha256().add(secret).finish() == Sha256().add(options_.proxy_secret).finish()) return name;
  log_sparingly("ignoring {} from {}, which {}", options_.proxy_header, request.peer,
                !is_proxy        ? "is not in server.proxies"
                : secret.empty() ? "sent no Crossjack-Proxy-Secret"
                                 : "sent another secret than that in server.proxy_secret_file");
  return "";
}

Viewer Access::authenticate(const http::Request& request, Timestamp now) const {
  if (const auto name = name_from_proxy(request); !name.empty()) return {owner_named(name)};
  if (const auto owner = sessions_.owner_of(request, now)) return {.who = *owner, .by_session = true};
  auto credential = http::header(request.headers, "authorization");
  const std::string scheme = to_lower(take_word(credential));
  if (scheme == "bearer") {
    const auto token = tokens_.find(trim(credential), now);
    if (!token || (token->kind != TokenKind::by_admin && token->kind != TokenKind::login))
      throw Error(
          "the token has expired, has been revoked, or is not this site's; ask an admin for a new one from `crossjack-server token`");
    return {.who = token->owner, .good_until = token->expires_at};
  }
  for (const auto& checker : schedulers_.checkers) {
    if (scheme != to_lower(checker->scheme())) continue;
    Identity who = checker->check(trim(credential), request.target, now);
    return {{std::move(who.name), who.uid}};
  }
  if (scheme != "munge")
    throw Error(
        "say who you are, with `Authorization: Bearer TOKEN`, or a credential of MUNGE or of a scheduler that this server follows; `crossjack credential` prints one");
  const std::uint32_t uid =
      check_munge_credential(std::string(trim(credential)), request.target, schedulers_.munge_socket);
  return {{user_name(uid).value_or(""), uid}};
}

Viewer Access::identify(const http::Request& request, Timestamp now) {
  Viewer viewer;
  try {
    viewer = authenticate(request, now);
  } catch (const StoreFailure&) {
    throw;  // That says nothing about the credential.
  } catch (const CannotCheckCredential& error) {
    throw Refusal(503, error.what());
  } catch (const Error& error) {
    throw Refusal(401, error.what());
  }
  const std::scoped_lock lock(mutex_);
  if (const auto role = roles_.find(viewer.who.name); role != roles_.end()) viewer.role = role->second;
  if (viewer.who.uid == 0U || std::ranges::count(options_.admins, viewer.who.name) > 0)
    viewer.role.admin = true;
  return viewer;
}

void Access::set_roles(Roles roles) {
  const std::scoped_lock lock(mutex_);
  roles_ = std::move(roles);
}

}  // namespace crossjack
