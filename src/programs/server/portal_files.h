#pragma once

#include <optional>

#include "base/net/http.h"

namespace crossjack {

// The portal's page, script, styles or icon, which anyone may have. Nothing for any other path.
std::optional<http::Response> portal_file(const http::Request& request, std::string_view path);

// With gzip, if the request allows that and it is worth it.
void compress(http::Response& response, const http::Request& request);

}  // namespace crossjack
