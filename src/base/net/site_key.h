#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/net/key_files.h"

namespace crossjack {

// The secret with which agents sign their reports. It stands for no person. Safe to share between threads.
class SiteKey {
 public:
  static constexpr std::size_t shortest = KeyFiles::shortest;

  explicit SiteKey(std::string secret) : secret_(std::move(secret)) {}
  // It follows the file: it signs with the key that is there now, and accepts those in FILE.next and FILE.old
  // too. Throws an Error that says how to make a proper key.
  static SiteKey load(const std::string& path);

  // Fixed copies of the accepted keys, for an exchange that must keep to one. The first is the signing key.
  [[nodiscard]] std::vector<SiteKey> accepted() const { return as_of(noticed_within); }
  // Whether this copy is from FILE.old.
  [[nodiscard]] bool is_old() const { return is_old_; }

  // What is signed for one purpose is no good for another.
  enum class Purpose { message, receipt, live, pseudonym };

  // HMAC-SHA-256, in hexadecimal.
  [[nodiscard]] std::string sign(Purpose purpose, std::string_view data) const;
  [[nodiscard]] bool verify(Purpose purpose, std::string_view data, std::string_view signature) const {
    return signer_of(purpose, data, signature).has_value();
  }
  // The accepted key that made the signature.
  [[nodiscard]] std::optional<SiteKey> signer_of(Purpose purpose, std::string_view data,
                                                 std::string_view signature) const;

 private:
  static constexpr Seconds noticed_within = 1;

  [[nodiscard]] std::vector<SiteKey> as_of(Seconds age) const;

  std::string secret_;  // Unless there are files.
  std::shared_ptr<KeyFiles> files_;
  bool is_old_ = false;
};

// The headers of an exchange between agent and server.
inline constexpr const char* signature_header = "crossjack-signature";
inline constexpr const char* challenge_header = "crossjack-challenge";

}  // namespace crossjack
