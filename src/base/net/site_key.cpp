#include "base/net/site_key.h"

#include <fmt/format.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace crossjack {
namespace {

using Digest = std::array<std::uint8_t, SHA256_DIGEST_SIZE>;

// Nettle's, because setting OpenSSL up for this would add 2 MiB to every agent that uses no TLS.
Digest hmac(const void* key, std::size_t key_size, std::string_view data) {
  hmac_sha256_ctx context{};
  hmac_sha256_set_key(&context, key_size, static_cast<const std::uint8_t*>(key));
  hmac_sha256_update(&context, data.size(), reinterpret_cast<const std::uint8_t*>(data.data()));
  Digest digest{};
  hmac_sha256_digest(&context, digest.size(), digest.data());
  return digest;
}

}  // namespace

SiteKey SiteKey::load(const std::string& path) {
  SiteKey key("");
  key.files_ = std::make_shared<KeyFiles>(path);
  return key;
}

std::vector<SiteKey> SiteKey::as_of(Seconds age) const {
  if (!files_) return {*this};
  KeyFiles::Secrets secrets = files_->secrets(age);
  std::vector<SiteKey> keys{SiteKey(std::move(secrets.current))};
  if (!secrets.next.empty()) keys.emplace_back(std::move(secrets.next));
  if (!secrets.old.empty()) keys.emplace_back(std::move(secrets.old)).is_old_ = true;
  return keys;
}

std::string SiteKey::sign(Purpose purpose, std::string_view data) const {
  constexpr std::array names{"crossjack message", "crossjack receipt", "crossjack token", "crossjack live",
                             "crossjack pseudonym"};
  const std::string secret = files_ ? files_->secrets(noticed_within).current : secret_;
  const Digest key = hmac(secret.data(), secret.size(), names.at(static_cast<std::size_t>(purpose)));
  return fmt::format("{:02x}", fmt::join(hmac(key.data(), key.size(), data), ""));
}

std::optional<SiteKey> SiteKey::signer_of(Purpose purpose, std::string_view data,
                                          std::string_view signature) const {
  std::vector<std::string> tried;
  // Before it refuses, it looks again: the key may have come a moment ago.
  for (const Seconds age : {noticed_within, 0.0})
    for (SiteKey& key : as_of(age)) {
      if (std::ranges::count(tried, key.secret_) > 0) continue;
      const std::string expected = key.sign(purpose, data);
      if (signature.size() == expected.size() &&
          memeql_sec(signature.data(), expected.data(), expected.size()) != 0)
        return std::move(key);
      tried.push_back(std::move(key.secret_));
    }
  return std::nullopt;
}

std::string SiteKey::make_token(std::string_view user, Timestamp expires_at) const {
  const std::string claim = fmt::format("{}.{:.0f}", user, expires_at);
  return claim + "." + sign(Purpose::token, claim);
}

std::string SiteKey::user_of_token(std::string_view token, Timestamp now) const {
  const auto claim = token.substr(0, token.rfind('.'));
  if (claim == token || !verify(Purpose::token, claim, token.substr(claim.size() + 1)))
    throw Error(
        "the token was not made with this site's key; ask an admin for one from `crossjack-server token`");
  const auto user = claim.substr(0, claim.rfind('.'));
  if (to_number<double>(claim.substr(user.size() + 1)) < now)
    throw Error("the token has expired; ask an admin for a new one from `crossjack-server token`");
  return std::string(user);
}

}  // namespace crossjack
