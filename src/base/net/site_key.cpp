#include "base/net/site_key.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <array>

#include "base/codec/sha256.h"
#include "base/os/host.h"

namespace crossjack {
namespace {

// As in RFC 2104.
std::string hmac_sha256(std::string key, std::string_view data) {
  if (key.size() > Sha256::block_bytes) key = Sha256().add(key).finish();
  key.resize(Sha256::block_bytes);
  const auto masked_key = [&](char mask) {
    std::string block = key;
    for (char& byte : block) byte = static_cast<char>(byte ^ mask);
    return block;
  };
  return Sha256().add(masked_key(0x5c)).add(Sha256().add(masked_key(0x36)).add(data).finish()).finish();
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
  constexpr std::array names{"crossjack message", "crossjack receipt", "crossjack live",
                             "crossjack pseudonym"};
  const std::string secret = files_ ? files_->secrets(noticed_within).current : secret_;
  return to_hex(hmac_sha256(hmac_sha256(secret, names.at(static_cast<std::size_t>(purpose))), data));
}

std::optional<SiteKey> SiteKey::signer_of(Purpose purpose, std::string_view data,
                                          std::string_view signature) const {
  std::vector<std::string> tried;
  // The files are read again before a signature is refused, since a new key may have come a moment ago.
  for (const Seconds age : {noticed_within, 0.0})
    for (SiteKey& key : as_of(age)) {
      if (std::ranges::count(tried, key.secret_) > 0) continue;
      const std::string expected = key.sign(purpose, data);
      if (signature.size() == expected.size() &&
          CRYPTO_memcmp(signature.data(), expected.data(), expected.size()) == 0)
        return std::move(key);
      tried.push_back(std::move(key.secret_));
    }
  return std::nullopt;
}

}  // namespace crossjack
