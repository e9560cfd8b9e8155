#include "programs/server/access.h"

#include <algorithm>

#include "base/net/munge.h"
#include "base/os/host.h"
#include "base/text.h"

namespace crossjack {
namespace {

Owner named(std::string_view name) {
  // A repeated header is joined by commas, and must not pass for either of its values.
  if (name.empty() || name.find_first_of(", ") != std::string_view::npos || printable(name) != name)
    throw Error("'{}' is not a user's name", name.substr(0, 64));
  return {std::string(name), user_id(std::string(name))};
}

}  // namespace

bool Viewer::may_see(const Run& run) const {
  return role.admin || who.owns(run) || std::ranges::count(role.accounts, run.account) > 0;
}

std::string_view Access::name_from_proxy(const http::Request& request) const {
  if (std::ranges::count(options_.proxies, request.peer) == 0) return "";
  return http::header(request.headers, to_lower(options_.proxy_header));
}

Owner Access::authenticate(const http::Request& request, Timestamp now) const {
  if (const auto name = name_from_proxy(request); !name.empty()) return named(name);
  auto credential = http::header(request.headers, "authorization");
  const std::string scheme = to_lower(take_word(credential));
  if (scheme == "bearer") return named(key_.user_of_token(trim(credential), now));
  if (scheme != "munge")
    throw Error(
        "say who you are, with `Authorization: MUNGE CREDENTIAL` or `Authorization: Bearer TOKEN`; the crossjack command does so itself");
  const std::uint32_t uid = check_munge_credential(std::string(trim(credential)), request.target);
  return {user_name(uid).value_or(""), uid};
}

Viewer Access::identify(const http::Request& request, Timestamp now) {
  Viewer viewer;
  const auto signed_in = sessions_ != nullptr && name_from_proxy(request).empty()
                             ? sessions_->owner_of(request, now)
                             : std::nullopt;
  viewer.by_session = signed_in.has_value();
  try {
    viewer.who = signed_in ? *signed_in : authenticate(request, now);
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
