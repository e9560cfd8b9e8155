#pragma once

#include <string>
#include <vector>

#include "model/job_row.h"

namespace crossjack::views {

std::string listing_page_json(const JobRowPage& page);
std::string overview_json(const Overview& overview);

struct SessionState {
  std::string user;
  bool admin = false;
  std::vector<std::string> accounts;
  bool can_sign_out = false;
  std::string banner;
};
std::string session_json(const SessionState& session);

struct SignInLink {
  std::string code;
  std::string portal_url;
  Seconds lasts_seconds = 0;
};
std::string link_json(const SignInLink& link);
// Throws an Error if the text is something else.
SignInLink link_from_json(std::string_view text);

}  // namespace crossjack::views
