#pragma once

#include <openssl/ssl.h>
#include <memory>
#include <string>
#include <vector>
#include "base/units.h"

namespace crossjack {

// "sha256//BASE64" of the certificate's public key, as curl's --pinnedpubkey takes it.
std::string pin_of(const X509& certificate);
// Of the first certificate in a PEM file. Throws an Error.
std::string pin_of_file(const std::string& path);
bool is_pin(std::string_view text);
inline constexpr std::string_view pin_prefix = "sha256//";

// Writes a new key and a self-signed certificate for these hosts into one private file, unless the file
// exists. The certificate never expires, since clients trust it by its pin. Throws an Error.
void make_certificate(const std::string& path, const std::vector<std::string>& hosts);

using TlsContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

// A server's certificate and key, which follow their files. For one thread.
class ServerCertificate {
 public:
  // A client that names the pin of the certificate in `pinned_file` among its ALPN protocols gets that one
  // instead, so a site can add a certificate for browsers and change nothing on its nodes. Throws an Error.
  ServerCertificate(std::string certificate_file, std::string key_file, const std::string& pinned_file = "");
  ServerCertificate(const ServerCertificate&) = delete;
  ServerCertificate& operator=(const ServerCertificate&) = delete;

  // For a new connection. If changed files cannot be used, that is logged, and the last good ones stay.
  SSL_CTX* context();

 private:
  TlsContext load();
  void choose_for(SSL& connection) const;
  [[nodiscard]] std::string file_stamps() const;

  std::string certificate_file_;
  std::string key_file_;
  std::string pin_;
  TlsContext pinned_context_{nullptr, SSL_CTX_free};
  std::string loaded_stamps_ = file_stamps();
  TlsContext context_ = load();
  Seconds checked_at_ = 0;
};

}  // namespace crossjack
