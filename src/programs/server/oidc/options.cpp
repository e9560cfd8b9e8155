#include "programs/server/oidc/options.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/secret_file.h"
#include "base/text.h"
#include "programs/server/oidc/user_mapping.h"
#include "schedulers/scheduler.h"

namespace crossjack::oidc {
namespace {

const std::string& needed_setting(const Settings& settings, std::string_view name, std::string_view meaning) {
  if (settings.text(name).empty()) throw UsageError("oidc.issuer needs {}, {}", name, meaning);
  return settings.text(name);
}

UserRules user_rules_in(const Settings& settings) {
  UserRules rules{.claim = needed_setting(settings, "oidc.user_claim",
                                          "a claim that names the user and that users cannot edit"),
                  .domain = settings.text("oidc.user_domain"),
                  .map_file = settings.text("oidc.user_map_file"),
                  .min_uid = settings.number("oidc.min_uid"),
                  .system_users = {"root", "nobody"}};
  for (const Scheduler* scheduler : all_schedulers()) rules.system_users.push_back(scheduler->own_user());
  if (rules.domain.find('@') != std::string::npos)
    throw UsageError("oidc.user_domain must be a domain with no '@', such as example.org");
  if (!rules.domain.empty() && !rules.map_file.empty())
    throw UsageError("oidc.user_domain and oidc.user_map_file exclude each other; keep one");
  if (!rules.map_file.empty()) read_user_map(rules.map_file);
  return rules;
}

// The provider compares it letter by letter, so it is the setting's own text, with one slash at its end.
std::string redirect_uri_in(const Settings& settings) {
  std::string url = settings.text("server.portal_url");
  if (url.empty()) return "";
  while (url.ends_with('/')) url.pop_back();
  if (!Address::parse(url))
    throw UsageError("with oidc.issuer, server.portal_url must start with https://, or be on loopback");
  return url + "/";
}

std::string scope_in(const Settings& settings) {
  std::vector<std::string> scopes = settings.list("oidc.scopes");
  if (std::ranges::count(scopes, "openid") == 0) scopes.insert(scopes.begin(), "openid");
  return join(scopes, " ");
}

}  // namespace

std::optional<Options> Options::from(const Settings& settings) {
  const std::string& url = settings.text("oidc.issuer");
  if (url.empty()) return std::nullopt;
  const auto issuer = Address::parse(url);
  if (!issuer || url.find('?') != std::string::npos)
    throw UsageError("oidc.issuer must be an https URL with no query, or an http one on loopback");
  const std::string& label = settings.text("oidc.label");
  Options options{.issuer = *issuer,
                  .client_id = needed_setting(settings, "oidc.client_id", "which the provider gives you"),
                  .client_secret_file = settings.text("oidc.client_secret_file"),
                  .ca_file = settings.text("oidc.ca_file"),
                  .scope = scope_in(settings),
                  .redirect_uri = redirect_uri_in(settings),
                  .label = label.empty() ? issuer->origin.endpoint.host : label,
                  .refresh_interval = settings.number("oidc.refresh_interval"),
                  .login_lasts = settings.number("oidc.login_days") * day,
                  .users = user_rules_in(settings)};
  if (options.login_lasts <= 0) throw UsageError("oidc.login_days must be above 0");
  if (!options.client_secret_file.empty()) read_secret_file(options.client_secret_file);
  return options;
}

}  // namespace crossjack::oidc
