#include "programs/alerts/address_book.h"

#include <pwd.h>

#include "base/error.h"
#include "base/os/log.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "output/mail/mail.h"

namespace crossjack::alerts {

AddressBook::AddressBook(const SiteConfig& config) : config_(config) {
  if (config.text("email-method") == "ldap" || config.text("greeting-method") == "ldap") directory();
  if (config.text("greeting-method") == "custom")
    std::ignore = config.needed("greeting-command", "greeting-method: custom");
}

LdapDirectory& AddressBook::directory() { return ldap_ ? *ldap_ : ldap_.emplace(config_); }

std::vector<std::string> AddressBook::addresses_of(const std::string& user) {
  const auto& external = config_.map("external-emails");
  if (const auto known = external.find(user); known != external.end() && !known->second.empty())
    return known->second;
  if (config_.text("email-method") == "simple") {
    const std::string domain = config_.text("email-domain-name");
    return {views::address_in(fmt::format(
        "{}{}{}", user, domain.empty() || domain.find('@') != std::string::npos ? "" : "@", domain))};
  }
  const std::string address = directory().find(user).address;
  if (address.empty()) throw Error("LDAP has no address for them; add one to external-emails");
  return {views::address_in(address)};
}

std::string AddressBook::full_name(const std::string& user) {
  const std::string method = config_.text("greeting-method");
  if (method == "ldap") return directory().find(user).name;
  const passwd* const account = method == "getent" ? ::getpwnam(user.c_str()) : nullptr;
  std::string_view fields = account == nullptr || account->pw_gecos == nullptr ? "" : account->pw_gecos;
  return std::string(take_until(fields, ','));
}

std::string AddressBook::greeting_of(const std::string& user) {
  try {
    if (config_.text("greeting-method") == "custom") {
      const std::string answer = output_of({{config_.text("greeting-command"), user}});
      if (!trim(answer).empty()) return printable(trim(answer));
    }
    const std::string name = full_name(user);
    // "Lovelace, Ada"
    const auto first = word_at(std::string_view(name).substr(name.find(',') + 1), 0);
    if (!first.empty()) return printable(fmt::format("Hello {} ({}),", first.substr(0, 60), user));
  } catch (const Error& error) {
    log_sparingly("cannot look up a name to greet: {}", error.what());
  }
  return printable(fmt::format("Hello {},", user));
}

}  // namespace crossjack::alerts
