#pragma once

#include "programs/server/requests.h"
#include "programs/server/services.h"

namespace crossjack {

// A request that fits a route.
struct Call {
  const http::Request& request;
  Timestamp now = 0;
  Viewer viewer;                         // Nobody, on a route that is for anyone.
  std::vector<std::string> path_values;  // In the order of the path's {names}.
  Parameters parameters;
};

enum class Audience { anyone, users, admins };

struct Route {
  std::string_view method;
  std::string_view path;
  Audience audience;
  http::Response (*answer)(Services& server, Call& call);
  std::vector<std::string> parameters;  // Of the query. A route that has none ignores its query.
  const char* refusal = "";             // Of a route for admins: what other users are told.
};

// A test holds these to docs/openapi.yaml.
const std::vector<Route>& all_routes();

}  // namespace crossjack
