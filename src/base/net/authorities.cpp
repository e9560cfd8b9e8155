#include "base/net/authorities.h"

#include <openssl/x509.h>
#include <unistd.h>

#include "base/os/host.h"

namespace crossjack {
namespace {

std::string first_readable(std::initializer_list<const char*> paths) {
  for (const char* path : paths)
    if (::access(path, R_OK) == 0) return path;
  return "";
}

}  // namespace

Authorities host_authorities() {
  const std::string file = first_readable({
      X509_get_default_cert_file(),
      "/etc/ssl/certs/ca-certificates.crt",                 // Debian and Ubuntu.
      "/etc/pki/tls/certs/ca-bundle.crt",                   // Enterprise Linux.
      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // The file that the one above links to.
      "/etc/ssl/ca-bundle.pem",                             // SUSE.
  });
  const std::string directory =
      first_readable({X509_get_default_cert_dir(), "/etc/ssl/certs", "/etc/pki/tls/certs"});
  return {environment("SSL_CERT_FILE").value_or(file), environment("SSL_CERT_DIR").value_or(directory)};
}

}  // namespace crossjack
