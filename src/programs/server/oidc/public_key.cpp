#include "programs/server/oidc/public_key.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <memory>

namespace crossjack::oidc {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<BIGNUM> big_number(const std::string& bytes) {
  return {BN_bin2bn(reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()),
                    nullptr),
          BN_free};
}

template <class Key, class Write>
std::string pem_text(Key* key, Write write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_free_all);
  if (!memory || write(memory.get(), key) != 1) return "";
  std::string text(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

}  // namespace

// OpenSSL 3 deprecates these functions, but Enterprise Linux 8 has 1.1.1, which lacks their successors.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

std::string rsa_public_key(const std::string& modulus, const std::string& exponent) {
  const Owned<RSA> key(RSA_new(), RSA_free);
  auto n = big_number(modulus);
  auto e = big_number(exponent);
  if (!key || !n || !e || BN_num_bits(n.get()) < 2048 || BN_num_bits(e.get()) < 2) return "";
  RSA_set0_key(key.get(), n.release(), e.release(), nullptr);
  return pem_text(key.get(), PEM_write_bio_RSA_PUBKEY);
}

std::string ec_public_key(const std::string& curve, const std::string& x, const std::string& y) {
  const Owned<EC_KEY> key(EC_KEY_new_by_curve_name(EC_curve_nist2nid(curve.c_str())), EC_KEY_free);
  // This also checks that the point is on the curve.
  if (!key ||
      EC_KEY_set_public_key_affine_coordinates(key.get(), big_number(x).get(), big_number(y).get()) != 1)
    return "";
  return pem_text(key.get(), PEM_write_bio_EC_PUBKEY);
}

#pragma GCC diagnostic pop

}  // namespace crossjack::oidc
