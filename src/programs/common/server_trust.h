#pragma once

#include "base/config/settings.h"
#include "base/net/certificate.h"
#include "base/net/http_client.h"

namespace crossjack {

// How the section's programs come to trust crossjack-server. Throws a UsageError.
inline http::Client::Options server_trust(const Settings& settings, const std::string& section) {
  const std::vector<std::string> pins = settings.list("tls.server_pins");
  for (const std::string& pin : pins)
    if (!is_pin(pin))
      throw UsageError("tls.server_pins has '{}', which is not what `crossjack-server pin` prints",
                       pin.substr(0, 60));
  return {.ca_file = settings.text(section + ".ca_file"),
          .pins = pins,
          .allows_plain = settings.is_on("tls.allow_plain_http")};
}

// What to do about an UntrustedServer at this URL.
inline const char* untrusted_server_remedy(const http::Url& server) {
  return server.tls
             ? "copy config.yaml from the server's host, or set CROSSJACK_SERVER_PINS to what `crossjack-server pin` prints there. If the server has a new tls.pem, put the earlier one back. A site's own authority goes in ca_file"
             : "write https:// in the server's URL, as `crossjack-server setup` does, or set tls.allow_plain_http";
}

}  // namespace crossjack
