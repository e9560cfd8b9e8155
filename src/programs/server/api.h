#pragma once

#include "programs/server/services.h"

namespace crossjack {

// Answers with one of the portal's files, or by the table of routes. Every failure becomes a response.
http::Response handle_request(Services& server, const http::Request& request, Timestamp now);

}  // namespace crossjack
