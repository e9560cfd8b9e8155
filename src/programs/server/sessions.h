#pragma once

#include "base/net/http.h"
#include "base/net/site_key.h"
#include "store/sql/session_table.h"

namespace crossjack {

// Lets a browser stand for someone who has proved who they are in another way. They get a code for a link,
// and the browser trades that, once, for the secret of a session. Safe to share between threads.
class Sessions {
 public:
  static constexpr Seconds link_lasts = 5 * minute;
  static constexpr Seconds session_lasts = 12 * hour;

  Sessions(sql::SessionTable& tokens, const SiteKey& key) : tokens_(tokens), key_(key) {}

  std::string make_link(const Owner& who, Timestamp now) { return issue("link", who, now, link_lasts); }
  // These two return the value for Set-Cookie. The first throws a Refusal.
  std::string open(std::string_view code, bool over_tls, Timestamp now);
  std::string close(const http::Request& request, bool over_tls);

  // Nothing without a cookie whose session still lasts.
  std::optional<Owner> owner_of(const http::Request& request, Timestamp now);

 private:
  std::string issue(std::string_view kind, const Owner& who, Timestamp now, Seconds lasts);
  // One for each key that is accepted. The first is by the key that signs now.
  [[nodiscard]] std::vector<std::string> digests_of(std::string_view kind, std::string_view secret) const;

  sql::SessionTable& tokens_;
  const SiteKey& key_;
};

}  // namespace crossjack
