#include "programs/server/oidc/user_mapping.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/os/host.h"
#include "base/text.h"
#include "base/user_name.h"
#include "programs/server/access.h"

namespace crossjack::oidc {
namespace {

Refusal unknown_user(std::string_view value, std::string_view why) {
  return {403, fmt::format("the provider knows you as '{}', {}", excerpt(value), why)};
}

std::string claimed_value(const Document& claims, const std::string& claim) {
  std::string value = claims.text(claim);
  if (value.empty())
    throw Refusal(403, fmt::format("the provider gave no text in the claim '{}'; ask an admin to check "
                                   "oidc.user_claim and oidc.scopes",
                                   claim));
  if (claim == "email" && !claims.is_true("email_verified"))
    throw unknown_user(value, "but has not verified that address");
  return value;
}

Owner mapped_user(const std::string& value, const std::string& map_file) {
  const auto users = read_user_map(map_file);
  const auto found = users.find(value);
  if (found == users.end())
    throw unknown_user(value, "which is not in this site's list; ask an admin to add it");
  return {found->second, user_id(found->second)};
}

Owner local_user(const std::string& value, const std::string& domain) {
  const std::string ending = domain.empty() ? "" : "@" + domain;
  if (!value.ends_with(ending)) throw unknown_user(value, fmt::format("which does not end in {}", ending));
  const std::string name = value.substr(0, value.size() - ending.size());
  const auto uid = is_user_name(name) ? user_id(name) : std::nullopt;
  // A directory may find "ada" when asked for "Ada", who can be another person at the provider.
  if (!uid || user_name(*uid) != name) throw unknown_user(value, "which is no account on this cluster");
  return {name, uid};
}

}  // namespace

std::map<std::string, std::string> read_user_map(const std::string& path) {
  const std::string text = read_file(path, 16 << 20);
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) != 0)
    throw Error("anyone can write {0}, and so sign in as anyone; run `chmod o-w {0}`", path);
  std::map<std::string, std::string> users;
  std::string_view rest = without_bom(text);
  for (int number = 1; !rest.empty(); ++number) {
    const auto line = trim(take_until(rest, '\n'));
    if (line.empty() || line.starts_with('#')) continue;
    // The user is the last word, since a value such as a certificate's subject has blanks.
    const auto blank = line.find_last_of(" \t");
    if (blank == std::string_view::npos || !is_user_name(line.substr(blank + 1)))
      throw Error("{}, line {}: expected a claim's value, a blank and a user's name", path, number);
    if (!users.emplace(trim(line.substr(0, blank)), line.substr(blank + 1)).second)
      throw Error("{}, line {}: an earlier line has the same value", path, number);
  }
  return users;
}

Owner user_for(const Document& claims, const UserRules& rules) {
  constexpr std::uint32_t overflow_uid = 65534;
  const std::string value = claimed_value(claims, rules.claim);
  Owner user = rules.map_file.empty() ? local_user(value, rules.domain) : mapped_user(value, rules.map_file);
  if (std::ranges::count(rules.system_users, user.name) > 0 ||
      (user.uid && (*user.uid == 0 || *user.uid == overflow_uid || *user.uid < rules.min_uid)))
    throw unknown_user(value, "which stands for a system account here");
  return user;
}

}  // namespace crossjack::oidc
