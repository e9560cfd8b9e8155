#pragma once

#include <memory>
#include <string>

#include "programs/alerts/site_config.h"

struct ldap;

namespace crossjack::alerts {

// The site's LDAP server, over TLS unless it is on this machine.
class LdapDirectory {
 public:
  struct Person {
    std::string name;
    std::string address;
  };

  // Throws a UsageError if a key is missing.
  explicit LdapDirectory(const SiteConfig& config);

  // What it does not have is empty. Throws an Error if it cannot be asked, or has several such users.
  Person find(const std::string& user);

 private:
  void connect();
  void check(int result) const;

  const SiteConfig& config_;
  std::string url_;
  std::string base_;
  std::unique_ptr<ldap, void (*)(ldap*)> connection_;
  std::string failure_;  // Of the last attempt to connect.
};

}  // namespace crossjack::alerts
