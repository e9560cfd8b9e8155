#include "schedulers/htcondor/sign_in.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <map>

#include "base/codec/sha256.h"
#include "base/os/clock.h"
#include "base/os/host.h"
#include "base/os/subprocess.h"
#include "base/os/threads.h"
#include "base/text.h"
#include "base/user_name.h"
#include "schedulers/htcondor/token_ping.h"
#include "schedulers/token_claims.h"

namespace crossjack::condor {
namespace {

constexpr std::string_view idtoken_scheme = "HTCondor";
constexpr int idtoken_seconds = 120;
constexpr Seconds longest_idtoken = 10 * minute;

// Anyone can send a made-up token, and each check starts a program. This is as many requests as the server
// handles at once for one address, so a busy login node is not turned away.
constexpr int most_pings_at_once = 4;
constexpr Seconds time_for_all_schedds = 10;
constexpr Seconds contact_lasts = minute;
constexpr Seconds failed_contact_lasts = 5;
constexpr Seconds acceptance_lasts = minute;
constexpr std::size_t most_acceptances = 10'000;

// What a token says of itself.
struct IdToken {
  std::string subject;  // user@domain
  std::string user;
  std::string domain;
  Timestamp expires_at = 0;
};

// Tools that root runs are "condor", and so is whatever holds the pool's key. Root would be an admin.
bool stands_for_no_person(const std::string& user) {
  constexpr std::array names{"root", "condor", "condor_pool", "unauthenticated", "unmapped", "anonymous"};
  return std::ranges::count(names, to_lower(user)) > 0;
}

// Throws an Error for a token that would be refused even if it were genuine.
IdToken read_idtoken(std::string_view credential, Timestamp now) {
  const TokenClaims claims(credential);
  IdToken token{.subject = claims.text("sub"),
                .expires_at = static_cast<Timestamp>(claims.number("exp").value_or(UINT32_MAX))};
  // A token that can submit jobs, or that lasts, should never have been sent.
  if (claims.text("scope") != "condor:/READ" || token.expires_at > now + longest_idtoken)
    throw Error(
        "an HTCondor token must allow only READ, and expire within {} by the server's clock; `crossjack credential` makes one",
        format_duration(longest_idtoken));
  if (token.expires_at <= now) throw Error("the HTCondor token has expired by the server's clock");
  std::string_view rest = token.subject;
  token.user = take_until(rest, '@');
  token.domain = to_lower(rest);
  if (token.user.empty() || token.domain.empty() || !is_user_name(token.subject))
    throw Error("the HTCondor token names no user");
  if (stands_for_no_person(token.user))
    throw Error(
        "HTCondor knows you as {}, which stands for no person; run this as a user, or give root a token as the manual's admins/htcondor.md shows",
        token.subject);
  return token;
}

// Counts one check among those that are running.
class PingSlot {
 public:
  explicit PingSlot(std::atomic<int>& running) : running_(running) {
    if (++running_ <= most_pings_at_once) return;
    --running_;
    throw CannotCheckCredential("the server is busy with other sign-ins");
  }
  PingSlot(const PingSlot&) = delete;
  PingSlot& operator=(const PingSlot&) = delete;
  ~PingSlot() { --running_; }

 private:
  std::atomic<int>& running_;
};

class IdTokenChecker final : public CredentialChecker {
 public:
  explicit IdTokenChecker(const std::vector<std::string>& schedds) {
    schedds_.with([&](auto& all) { all = schedds; });
  }

  [[nodiscard]] std::string_view scheme() const override { return idtoken_scheme; }

  Identity check(std::string_view credential, const std::string& /*target*/, Timestamp now) override {
    const IdToken token = read_idtoken(credential, now);
    const std::string digest = Sha256().add(credential).finish();
    if (!is_accepted(digest)) {
      const PingSlot slot(pings_);
      verify(credential, token);
      accept(digest);
    }
    const auto uid = user_id(token.user);
    if (uid == 0U) throw Error("{} is root here, for whom HTCondor cannot vouch", token.user);
    return {token.user, uid};
  }

 private:
  struct KnownContact {
    ScheddContact contact;
    std::string problem;
    Seconds until = 0;
  };

  bool is_accepted(const std::string& digest) {
    return accepted_until_.with([&](const auto& all) {
      const auto found = all.find(digest);
      return found != all.end() && uptime() < found->second;
    });
  }

  void accept(const std::string& digest) {
    const Seconds now = uptime();
    accepted_until_.with([&](auto& all) {
      std::erase_if(all, [&](const auto& each) { return each.second < now; });
      if (all.size() < most_acceptances) all[digest] = now + acceptance_lasts;
    });
  }

  ScheddContact contact_of(const std::string& schedd) {
    KnownContact known = contacts_.with([&](auto& all) { return all[schedd]; });
    if (known.until <= uptime()) {
      try {
        known = {contact_of_schedd(schedd), "", uptime() + contact_lasts};
      } catch (const Error& error) {
        known = {{}, error.what(), uptime() + failed_contact_lasts};
      }
      contacts_.with([&](auto& all) { all[schedd] = known; });
    }
    if (!known.problem.empty()) throw Error("{}", known.problem);
    return known.contact;
  }

  // Access points may sign with different keys, so each schedd of the user's domain is asked in turn.
  void verify(std::string_view credential, const IdToken& token) {
    const Seconds deadline = uptime() + time_for_all_schedds;
    bool is_known_domain = false;
    std::string problem;
    for (const std::string& schedd : schedds_.with([](const auto& all) { return all; })) {
      if (uptime() > deadline) throw CannotCheckCredential("the schedds are slow to verify the token");
      try {
        const ScheddContact contact = contact_of(schedd);
        if (to_lower(contact.uid_domain) != token.domain) continue;
        is_known_domain = true;
        if (identity_with_token(contact, credential) == token.subject) return;
      } catch (const Error& error) {
        problem = error.what();
      }
      demote(schedd);
    }
    if (!problem.empty()) throw CannotCheckCredential("HTCondor cannot verify the token: {}", problem);
    if (is_known_domain) throw Error("no schedd that the server follows accepts the HTCondor token");
    throw Error("HTCondor knows you as {}, but no schedd in server.schedds has that UID_DOMAIN",
                token.subject);
  }

  // A schedd that has not accepted a token is asked last from now on, and is soon looked up again: a restart
  // changes its address.
  void demote(const std::string& schedd) {
    schedds_.with([&](auto& all) {
      std::erase(all, schedd);
      all.push_back(schedd);
    });
    contacts_.with(
        [&](auto& all) { all[schedd].until = std::min(all[schedd].until, uptime() + failed_contact_lasts); });
  }

  Guarded<std::vector<std::string>> schedds_;
  Guarded<std::map<std::string, KnownContact>> contacts_;
  Guarded<std::map<std::string, Seconds>> accepted_until_;  // By the token's digest.
  std::atomic<int> pings_ = 0;
};

std::string fetch_idtoken() {
  try {
    const std::string printed = output_of(
        {{"condor_token_fetch", "-authz", "READ", "-lifetime", std::to_string(idtoken_seconds)}, {}, 10});
    std::string token(trim(printed));
    if (TokenClaims(token).text("scope") != "condor:/READ") throw Error("its token allows more than READ");
    return token;
  } catch (const Error& error) {
    throw Error("HTCondor cannot say who you are ({})", error.what());
  }
}

}  // namespace

CredentialMaker credential_maker() {
  return [header = std::string(), renew_at = Seconds{0}](const std::string& /*target*/,
                                                         std::optional<std::uint32_t> /*reader*/) mutable {
    if (uptime() >= renew_at) {
      header = fmt::format("{} {}", idtoken_scheme, fetch_idtoken());
      renew_at = uptime() + idtoken_seconds / 2.0;
    }
    return header;
  };
}

std::unique_ptr<CredentialChecker> credential_checker(const std::vector<std::string>& schedds) {
  return std::make_unique<IdTokenChecker>(schedds);
}

}  // namespace crossjack::condor
