#include "programs/alerts/ldap_directory.h"

#include <ldap.h>

#include "base/error.h"
#include "base/hostlist.h"
#include "base/net/authorities.h"
#include "base/text.h"

namespace crossjack::alerts {
namespace {

constexpr timeval ldap_timeout{5, 0};

std::string filter_text(std::string text) {
  berval plain{text.size(), text.data()};
  berval escaped{};
  if (ldap_bv2escaped_filter_value(&plain, &escaped) != 0) throw std::bad_alloc();
  const std::unique_ptr<char, void (*)(void*)> owned(escaped.bv_val, ber_memfree);
  return {escaped.bv_val, escaped.bv_len};
}

std::string first_value(LDAP* connection, LDAPMessage* entry, const std::string& attribute) {
  const std::unique_ptr<berval*, void (*)(berval**)> values(
      ldap_get_values_len(connection, entry, attribute.c_str()), ldap_value_free_len);
  return values && *values != nullptr ? std::string((*values)->bv_val, (*values)->bv_len) : "";
}

bool has_ldap_option(int option) {
  char* value = nullptr;
  ldap_get_option(nullptr, option, &value);
  const std::unique_ptr<char, void (*)(void*)> owned(value, ldap_memfree);
  return value != nullptr;
}

// Those in `file`, or else those that ldap.conf names, or else the host's.
void trust_authorities(const std::string& file) {
  if (file.empty() &&
      (has_ldap_option(LDAP_OPT_X_TLS_CACERTFILE) || has_ldap_option(LDAP_OPT_X_TLS_CACERTDIR)))
    return;
  const Authorities trusted = file.empty() ? host_authorities() : Authorities{.file = file};
  if (!trusted.file.empty()) ldap_set_option(nullptr, LDAP_OPT_X_TLS_CACERTFILE, trusted.file.c_str());
  if (!trusted.directory.empty())
    ldap_set_option(nullptr, LDAP_OPT_X_TLS_CACERTDIR, trusted.directory.c_str());
}

bool is_private_without_starttls(std::string_view url) {
  if (url.empty() || url.starts_with("ldaps://") || url.starts_with("ldapi://")) return true;
  std::string_view place = after_prefix(url, "ldap://").value_or("");
  place = take_until(place, '/');
  const auto colon = place.rfind(':');
  const bool has_port = colon != std::string_view::npos && all_digits(place.substr(colon + 1));
  return is_loopback_name(has_port ? place.substr(0, colon) : place);
}

// libldap takes a list of URLs, with schemes in any case, and may connect to any of them.
bool needs_starttls(const std::string& urls) {
  std::string list = to_lower(urls);
  std::ranges::replace(list, ',', ' ');
  return !std::ranges::all_of(split(list, ' '), is_private_without_starttls);
}

}  // namespace

LdapDirectory::LdapDirectory(const SiteConfig& config)
    : config_(config),
      url_(config.needed("ldap-server", "LDAP")),
      base_(config.needed("ldap-base-dn", "LDAP")),
      connection_(nullptr, [](ldap* connection) { ldap_unbind_ext(connection, nullptr, nullptr); }) {
  if (url_.find("://") == std::string::npos) url_.insert(0, "ldaps://");
}

void LdapDirectory::check(int result) const {
  if (result == LDAP_SUCCESS) return;
  const bool may_be_tls = result == LDAP_SERVER_DOWN || result == LDAP_CONNECT_ERROR;
  throw Error("{}: {}{}", url_, ldap_err2string(result),
              may_be_tls ? "; check the address, and that its certificate is trusted (ldap-ca-file)" : "");
}

void LdapDirectory::connect() {
  LDAP* made = nullptr;
  check(ldap_initialize(&made, url_.c_str()));
  connection_.reset(made);
  const int version = LDAP_VERSION3;
  ldap_set_option(made, LDAP_OPT_PROTOCOL_VERSION, &version);
  ldap_set_option(made, LDAP_OPT_REFERRALS, LDAP_OPT_OFF);
  ldap_set_option(made, LDAP_OPT_NETWORK_TIMEOUT, &ldap_timeout);
  ldap_set_option(made, LDAP_OPT_TIMEOUT, &ldap_timeout);
  trust_authorities(config_.text("ldap-ca-file"));
  if (needs_starttls(url_)) check(ldap_start_tls_s(made, nullptr, nullptr));
  std::string password = config_.text("ldap-password");
  berval secret{password.size(), password.data()};
  check(ldap_sasl_bind_s(made, config_.text("ldap-dn").c_str(), LDAP_SASL_SIMPLE, &secret, nullptr, nullptr,
                         nullptr));
}

LdapDirectory::Person LdapDirectory::find(const std::string& user) {
  // A server that is down is waited for once, and a wrong password locks no account.
  if (!failure_.empty()) throw Error("{}", failure_);
  try {
    if (!connection_) connect();
  } catch (const Error& error) {
    failure_ = error.what();
    throw;
  }
  std::string name = config_.text("ldap-displayname");
  std::string mail = config_.text("ldap-mail");
  std::array<char*, 3> attributes{name.data(), mail.data(), nullptr};
  const std::string filter = fmt::format("({}={})", config_.text("ldap-uid"), filter_text(user));
  timeval timeout = ldap_timeout;
  LDAPMessage* answer = nullptr;
  const int result = ldap_search_ext_s(connection_.get(), base_.c_str(), LDAP_SCOPE_SUBTREE, filter.c_str(),
                                       attributes.data(), 0, nullptr, nullptr, &timeout, 1, &answer);
  const std::unique_ptr<LDAPMessage, int (*)(LDAPMessage*)> owned(answer, ldap_msgfree);
  if (result == LDAP_SIZELIMIT_EXCEEDED) throw Error("{} has several entries for {}", url_, filter);
  if (result == LDAP_SERVER_DOWN) connection_.reset();
  check(result);
  LDAPMessage* const entry = ldap_first_entry(connection_.get(), answer);
  if (entry == nullptr) return {};
  return {first_value(connection_.get(), entry, name), first_value(connection_.get(), entry, mail)};
}

}  // namespace crossjack::alerts
