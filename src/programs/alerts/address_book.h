#pragma once

#include "programs/alerts/ldap_directory.h"

namespace crossjack::alerts {

// How to reach and to greet users, by the site's email-method and greeting-method.
class AddressBook {
 public:
  // Throws a UsageError if a key is missing.
  explicit AddressBook(const SiteConfig& config);

  // Throws an Error if there is none.
  std::vector<std::string> addresses_of(const std::string& user);
  // A user whose name cannot be had is greeted by their login.
  std::string greeting_of(const std::string& user);

 private:
  std::string full_name(const std::string& user);
  LdapDirectory& directory();

  const SiteConfig& config_;
  std::optional<LdapDirectory> ldap_;
};

}  // namespace crossjack::alerts
