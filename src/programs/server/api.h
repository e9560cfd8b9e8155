#pragma once

#include "programs/server/services.h"

namespace crossjack {

// The answer to a request that has crossed the network in clear, and nothing for any other.
std::optional<http::Response> refuse_plain_http(Services& server, const http::Request& request,
                                                Timestamp now);

// Answers with one of the portal's files, or by the table of routes. Every failure becomes a response.
http::Response handle_request(Services& server, const http::Request& request, Timestamp now);

}  // namespace crossjack
