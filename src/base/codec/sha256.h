#pragma once

#include <openssl/sha.h>

#include <string>
#include <string_view>

namespace crossjack {

// OpenSSL 3 deprecates these three functions, but its EVP ones first load a provider. That takes 2 ms and
// 2 MiB, in every agent and command that uses no TLS.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
class Sha256 {
 public:
  static constexpr std::size_t digest_bytes = SHA256_DIGEST_LENGTH;
  static constexpr std::size_t block_bytes = 64;

  Sha256() { SHA256_Init(&state_); }

  Sha256& add(std::string_view bytes) {
    SHA256_Update(&state_, bytes.data(), bytes.size());
    return *this;
  }

  std::string finish() {
    std::string digest(digest_bytes, '\0');
    SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &state_);
    return digest;
  }

 private:
  SHA256_CTX state_{};
};
#pragma GCC diagnostic pop

}  // namespace crossjack
