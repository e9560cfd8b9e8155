#pragma once

#include "programs/server/routes.h"

// The answers to the routes below /api/v1/oidc. docs/openapi.yaml describes them.

namespace crossjack::oidc {

http::Response get_offer(Services& server, Call& call);
http::Response post_browser_start(Services& server, Call& call);
http::Response post_browser_finish(Services& server, Call& call);
http::Response post_device_start(Services& server, Call& call);
http::Response post_device_poll(Services& server, Call& call);

}  // namespace crossjack::oidc
