#pragma once

#include "base/net/http.h"
#include "programs/server/tokens.h"

namespace crossjack {

// Lets a browser stand for someone who has proved who they are in another way. They get a code for a link,
// and the browser trades that, once, for the secret of a session. Safe to share between threads.
class Sessions {
 public:
  static constexpr Seconds link_lasts = 5 * minute;
  static constexpr Seconds session_lasts = 12 * hour;

  explicit Sessions(Tokens& tokens) : tokens_(tokens) {}

  // The session will end by `ends_by` at the latest.
  std::string make_link(const Owner& who, Timestamp now, Figure ends_by = {});
  // These two end all the browser's sessions, and return the value for Set-Cookie. The first then begins a
  // new one; if the code is no good, it throws a Refusal and ends none.
  std::string open(const http::Request& request, std::string_view code, bool over_tls, Timestamp now);
  std::string close(const http::Request& request, bool over_tls, Timestamp now);

  // Nothing without a cookie whose session still lasts.
  std::optional<Owner> owner_of(const http::Request& request, Timestamp now);

 private:
  Tokens& tokens_;
};

}  // namespace crossjack
