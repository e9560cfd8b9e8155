#include "base/net/certificate.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>
#include <unistd.h>
#include <algorithm>
#include <system_error>
#include "base/codec/base64.h"
#include "base/codec/sha256.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "base/os/secret_file.h"
#include "base/text.h"

namespace crossjack {
namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using PrivateKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

// The first error in OpenSSL's queue is the cause of the others.
std::string take_openssl_error() {
  const auto error = ERR_get_error();
  ERR_clear_error();
  if (ERR_GET_LIB(error) == ERR_LIB_SYS) return std::generic_category().message(ERR_GET_REASON(error));
  const char* const reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "it is not in PEM format";
}

void expect_readable(const std::string& path) {
  if (::access(path.c_str(), R_OK) == 0 || errno != EACCES) return;
  throw Error(
      "the user {1} may not read {0}; run `chgrp {2} {0} && chmod 640 {0}`, and let that group enter its directory",
      path, user_name_or_number(::getuid()), ::getgid());
}

void expect_made(bool succeeded) {
  if (!succeeded) throw Error("cannot make a certificate: {}", take_openssl_error());
}

// P-256, because browsers take no Ed25519.
PrivateKey new_private_key() {
  const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> maker(
      EVP_PKEY_CTX_new_id(EVP_PKEY_EC, nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  expect_made(maker && EVP_PKEY_keygen_init(maker.get()) == 1 &&
              EVP_PKEY_CTX_set_ec_paramgen_curve_nid(maker.get(), NID_X9_62_prime256v1) == 1 &&
              EVP_PKEY_keygen(maker.get(), &key) == 1);
  return {key, EVP_PKEY_free};
}

void add_extension(X509& certificate, int nid, const std::string& value) {
  const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension(
      X509V3_EXT_conf_nid(nullptr, nullptr, nid, value.c_str()), X509_EXTENSION_free);
  expect_made(extension && X509_add_ext(&certificate, extension.get(), -1) == 1);
}

std::string alternative_name(const std::string& host) {
  in6_addr address{};
  const bool is_address =
      ::inet_pton(AF_INET, host.c_str(), &address) == 1 || ::inet_pton(AF_INET6, host.c_str(), &address) == 1;
  return (is_address ? "IP:" : "DNS:") + host;
}

std::string self_signed_pem(const std::vector<std::string>& hosts) {
  const PrivateKey key = new_private_key();
  const Certificate certificate(X509_new(), X509_free);
  const Bio pem(BIO_new(BIO_s_mem()), BIO_free);
  expect_made(certificate && pem);
  X509* const made = certificate.get();
  // Browsers refuse two certificates with the same issuer and serial number.
  const std::string name = "Crossjack " + random_hex(8);
  X509_NAME* const subject = X509_get_subject_name(made);
  expect_made(
      X509_set_version(made, 2) == 1 && ASN1_INTEGER_set(X509_get_serialNumber(made), 1) == 1 &&
      X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1 &&
      X509_set_issuer_name(made, subject) == 1 && X509_set_pubkey(made, key.get()) == 1 &&
      X509_time_adj_ex(X509_getm_notBefore(made), -1, 0, nullptr) != nullptr &&
      ASN1_TIME_set_string(X509_getm_notAfter(made), "99991231235959Z") == 1);  // RFC 5280's "no end".
  std::vector<std::string> names;
  std::ranges::transform(hosts, std::back_inserter(names), alternative_name);
  add_extension(*made, NID_subject_alt_name, join(names, ","));
  add_extension(*made, NID_ext_key_usage, "serverAuth");
  add_extension(*made, NID_basic_constraints, "critical,CA:FALSE");
  expect_made(X509_sign(made, key.get(), EVP_sha256()) > 0 && PEM_write_bio_X509(pem.get(), made) == 1 &&
              PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1);
  std::string text(BIO_ctrl_pending(pem.get()), '\0');
  BIO_read(pem.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

TlsContext server_context(const std::string& certificate_file, const std::string& key_file) {
  TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context) throw Error("cannot set up TLS: {}", take_openssl_error());
  SSL_CTX* const tls = context.get();
  if (SSL_CTX_get_min_proto_version(tls) < TLS1_2_VERSION) SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
  // Clients keep their connections instead of resuming sessions.
  SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(tls, 0);
  // OpenSSL would ask the terminal for an encrypted key's password.
  SSL_CTX_set_default_passwd_cb(tls, [](char*, int, int, void*) { return 0; });
  expect_readable(certificate_file);
  if (SSL_CTX_use_certificate_chain_file(tls, certificate_file.c_str()) != 1)
    throw Error("cannot use the certificate '{}': {}", certificate_file, take_openssl_error());
  refuse_if_all_can_read(key_file);
  expect_readable(key_file);
  if (SSL_CTX_use_PrivateKey_file(tls, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls) != 1)
    throw Error("cannot use the certificate's key '{}': {}", key_file, take_openssl_error());
  return context;
}

}  // namespace

std::string pin_of(const X509& certificate) {
  X509_PUBKEY* const key = X509_get_X509_PUBKEY(&certificate);
  std::string encoded(std::max(0, i2d_X509_PUBKEY(key, nullptr)), '\0');
  auto* end = reinterpret_cast<unsigned char*>(encoded.data());
  i2d_X509_PUBKEY(key, &end);
  return std::string(pin_prefix) + wire::to_base64(Sha256().add(encoded).finish());
}

std::string pin_of_file(const std::string& path) {
  expect_readable(path);
  const std::string text = read_file(path, 1 << 20);
  const Bio pem(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  const Certificate certificate(PEM_read_bio_X509(pem.get(), nullptr, nullptr, nullptr), X509_free);
  if (!certificate) throw Error("cannot use the certificate '{}': {}", path, take_openssl_error());
  return pin_of(*certificate);
}

bool is_pin(std::string_view text) {
  const auto digest = wire::from_base64(after_prefix(text, pin_prefix).value_or(""));
  return digest && digest->size() == Sha256::digest_bytes;
}

void make_certificate(const std::string& path, const std::vector<std::string>& hosts) {
  if (::access(path.c_str(), F_OK) == 0) return;
  const std::string pem = self_signed_pem(hosts);
  const std::string draft = path + "." + random_hex(4);
  write_all(open_file(draft, O_WRONLY | O_CREAT | O_EXCL), pem, path);
  sync_path(draft);
  // If another process has made one meanwhile, its pin may be in use already, so it stays.
  const bool is_made = ::link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST;
  const std::string problem = errno_text();
  ::unlink(draft.c_str());
  if (!is_made) throw Error("cannot write {}: {}", path, problem);
  sync_path(path);
}

ServerCertificate::ServerCertificate(std::string certificate_file, std::string key_file,
                                     const std::string& pinned_file)
    : certificate_file_(std::move(certificate_file)), key_file_(std::move(key_file)) {
  if (pinned_file.empty()) return;
  pin_ = pin_of_file(pinned_file);
  pinned_context_ = server_context(pinned_file, pinned_file);
}

void ServerCertificate::choose_for(SSL& connection) const {
  const unsigned char* protocols = nullptr;
  std::size_t size = 0;
  if (pinned_context_ &&
      SSL_client_hello_get0_ext(&connection, TLSEXT_TYPE_application_layer_protocol_negotiation, &protocols,
                                &size) == 1 &&
      std::string_view(reinterpret_cast<const char*>(protocols), size).find(pin_) != std::string_view::npos)
    SSL_set_SSL_CTX(&connection, pinned_context_.get());
}

TlsContext ServerCertificate::load() {
  TlsContext context = server_context(certificate_file_, key_file_);
  const auto on_hello = [](SSL* connection, int* /*alert*/, void* self) {
    static_cast<ServerCertificate*>(self)->choose_for(*connection);
    return SSL_CLIENT_HELLO_SUCCESS;
  };
  SSL_CTX_set_client_hello_cb(context.get(), on_hello, this);
  return context;
}

std::string ServerCertificate::file_stamps() const {
  std::string stamps;
  for (const std::string& path : {certificate_file_, key_file_})
    if (struct stat status{}; ::stat(path.c_str(), &status) == 0)
      stamps += fmt::format("{} {} {}.{};", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                            status.st_ctim.tv_nsec);
  return stamps;
}

SSL_CTX* ServerCertificate::context() {
  constexpr Seconds between_checks = 0.5;
  if (uptime() - checked_at_ < between_checks) return context_.get();
  checked_at_ = uptime();
  if (std::string stamps = file_stamps(); stamps != loaded_stamps_) {
    try {
      context_ = load();
      loaded_stamps_ = std::move(stamps);
      log("now serving the renewed certificate in {}", certificate_file_);
    } catch (const Error& error) {
      log_sparingly("{}. The earlier certificate stays in use", error.what());
    }
  }
  return context_.get();
}

}  // namespace crossjack
