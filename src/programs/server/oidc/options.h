#pragma once

#include "base/config/settings.h"
#include "programs/server/oidc/address.h"

namespace crossjack::oidc {

// How a claim becomes the name of a user of the cluster.
struct UserRules {
  std::string claim;
  std::string domain;
  std::string map_file;
  double min_uid = 1000;
  std::vector<std::string> system_users;  // Refused whatever their uids.
};

struct Options {
  Address issuer;
  std::string client_id;
  std::string client_secret_file;  // Empty for a public client.
  std::string ca_file;
  std::string scope;
  std::string redirect_uri;  // The portal's page. Without it, only commands can sign in.
  std::string label;
  Seconds refresh_interval = 5 * minute;
  Seconds login_lasts = 7 * day;
  UserRules users;

  // Nothing without oidc.issuer. Throws an Error if the section, or a file that it names, is faulty.
  static std::optional<Options> from(const Settings& settings);
};

}  // namespace crossjack::oidc
