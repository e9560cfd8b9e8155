#include "schedulers/slurm/sign_in.h"

#include <set>

#include "base/os/host.h"
#include "base/os/threads.h"
#include "base/text.h"
#include "schedulers/slurm/checks.h"
#include "schedulers/slurm/sack.h"
#include "schedulers/token_claims.h"

namespace crossjack::slurm {
namespace {

constexpr std::string_view sack_scheme = "Slurm";

// Slurm's tokens have whole seconds and no serial number, so the payload ends in a nonce.
constexpr std::size_t nonce_digits = 24;

std::string payload_before_nonce(const std::string& target) { return fmt::format("crossjack {} ", target); }

// AuthInfo is a list of options, or in its old form only the socket's path.
std::string munge_socket_in(std::string_view auth_info) {
  if (auth_info.starts_with('/') && auth_info.find('=') == std::string_view::npos)
    return std::string(auth_info);
  for (const auto option : split(auth_info, ','))
    if (const auto path = after_prefix(option, "socket=")) return std::string(*path);
  return "";
}

// The credentials that have been used and have not expired.
class UsedCredentials {
 public:
  // False if it has been used before.
  bool add(Timestamp expires_at, std::uint32_t uid, std::string nonce, Timestamp now) {
    while (!used_.empty() && (std::get<0>(*used_.begin()) + minute < now || used_.size() >= most))
      used_.erase(used_.begin());
    return used_.emplace(expires_at, uid, std::move(nonce)).second;
  }

 private:
  static constexpr std::size_t most = 200'000;  // About 25 MB.

  std::set<std::tuple<Timestamp, std::uint32_t, std::string>> used_;
};

class SackChecker final : public CredentialChecker {
 public:
  explicit SackChecker(const std::string& cluster) : sack_(cluster) {}

  [[nodiscard]] std::string_view scheme() const override { return sack_scheme; }

  Identity check(std::string_view credential, const std::string& target, Timestamp now) override {
    const TokenClaims claims(credential);
    const std::string payload = from_any_base64(claims.text("payload")).value_or("");
    const auto nonce = after_prefix(payload, payload_before_nonce(target));
    const auto uid = claims.number("uid");
    const auto expires_at = claims.number("exp");
    // Daemons sign their own messages in the context "auth", which the socket verifies too.
    if (claims.text("context") != "sack" || !nonce || nonce->size() != nonce_digits || !uid ||
        *uid >= UINT32_MAX || !expires_at)
      throw Error("the Slurm credential was made for another request; `crossjack credential '{}'` makes one",
                  target);
    if (!is_verified(credential))
      throw Error(
          "the server's Slurm refuses the credential; both hosts need the same slurm.key and the right time, and client.server_user must be the server's user");
    const auto user = static_cast<std::uint32_t>(*uid);
    if (!used_.with([&](UsedCredentials& used) {
          return used.add(static_cast<Timestamp>(*expires_at), user, std::string(*nonce), now);
        }))
      throw Error("the Slurm credential has been used before; each is good for one request");
    // With AuthInfo=use_client_ids the token has the name, since only login nodes may know the users.
    return {user_name(user).value_or(claims.text("id.name")), user};
  }

 private:
  [[nodiscard]] bool is_verified(std::string_view credential) const {
    try {
      return sack_.verify(credential);
    } catch (const Error& error) {
      throw CannotCheckCredential("on the server's host, {}", error.what());
    }
  }

  Sack sack_;
  Guarded<UsedCredentials> used_;
};

}  // namespace

SignInSetup sign_in_setup(const Conf& conf) {
  SignInSetup setup{.munge_socket = munge_socket_in(conf.value("AuthInfo")),
                    .remedy = "start sackd",
                    .before_munge = !uses_munge(conf)};
  const Sack sack(conf.cluster());
  // A site's slurm.conf may lie where only Slurm's own commands find it.
  if (setup.before_munge || (conf.cluster().empty() && sack.has_socket()))
    setup.maker = [sack](const std::string& target, std::optional<std::uint32_t> reader) {
      try {
        const std::string payload = payload_before_nonce(target) + random_hex(nonce_digits / 2);
        return fmt::format("{} {}", sack_scheme, sack.create(payload, reader));
      } catch (const Error& error) {
        throw Error("Slurm cannot say who you are ({})", error.what());
      }
    };
  return setup;
}

std::unique_ptr<CredentialChecker> credential_checker(const std::string& cluster) {
  return std::make_unique<SackChecker>(cluster);
}

}  // namespace crossjack::slurm
