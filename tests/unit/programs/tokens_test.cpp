#include "programs/server/tokens.h"

#include <unistd.h>

#include "base/os/host.h"
#include "programs/server/access.h"
#include "stores.h"

namespace crossjack::test {
namespace {

struct SignIn {
  TestDatabase data;
  std::unique_ptr<Store> store = data.open();
  Tokens tokens{store->tokens};
  Sessions sessions{tokens};
  Access access{{}, tokens, sessions};

  // Empty if the request is refused.
  std::string user_of(const http::Request& request, Timestamp now) {
    try {
      return access.identify(request, now).who.name;
    } catch (const Refusal&) {
      return "";
    }
  }
};

http::Request with_bearer(const std::string& secret) {
  return {.headers = {{"authorization", "Bearer " + secret}}};
}
http::Request with_cookie(const std::string& set) {
  return {.headers = {{"cookie", set.substr(0, set.find(';'))}}};
}

TEST(Tokens, NameOneUserUntilTheyExpireAndAreNotStored) {
  SignIn site;
  const std::string secret = site.tokens.issue(TokenKind::by_admin, {"a.lice"}, t0, hour);
  EXPECT_EQ(site.user_of(with_bearer(secret + ".PIN"), t0 + hour), "a.lice");
  EXPECT_EQ(site.user_of(with_bearer(secret), t0 + hour + 1), "");
  const std::string digest = site.store->tokens.all(t0).at(0).digest;
  for (const std::string& forged : {digest, secret.substr(1), std::string("root.9999999999."), std::string()})
    EXPECT_EQ(site.user_of(with_bearer(forged), t0), "");
}

TEST(Tokens, EndWithTheAccountButOutlastAnOutageOfTheDirectory) {
  SignIn site;
  const Owner me{user_name_or_number(::getuid()), ::getuid()};
  const std::string mine = site.tokens.issue(TokenKind::by_admin, {me.name}, t0, 30 * day);
  for (const Owner& gone : {Owner{"nobody-has-this-name", 54321}, Owner{me.name, ::getuid() + 1}})
    EXPECT_EQ(site.user_of(with_bearer(site.tokens.issue(TokenKind::by_admin, gone, t0, 30 * day)), t0), "");
  site.tokens.sweep(t0);
  site.tokens.sweep(t0 + hour);
  EXPECT_EQ(site.store->tokens.all(t0).size(), 3);
  site.tokens.sweep(t0 + 2 * day);
  ASSERT_EQ(site.store->tokens.all(t0).size(), 1);
  EXPECT_EQ(site.store->tokens.all(t0).at(0).owner.uid, me.uid);
  EXPECT_EQ(site.user_of(with_bearer(mine), t0), me.name);
}

TEST(Tokens, AnotherSystemsCredentialIsGoodOnce) {
  SignIn site;
  EXPECT_TRUE(site.tokens.is_first_use("id token", t0 + hour, t0));
  site.tokens.revoke("id token");
  EXPECT_FALSE(site.tokens.is_first_use("id token", t0 + hour, t0));
  EXPECT_EQ(site.user_of(with_bearer("id token"), t0), "");
}

TEST(Sessions, ALinkWorksOnceAndBothRunOut) {
  SignIn site;
  const std::string code = site.sessions.make_link({"ann"}, t0);
  EXPECT_EQ(site.user_of(with_cookie("crossjack_session=" + code), t0), "");
  EXPECT_EQ(site.user_of(with_bearer(code), t0), "");
  const http::Request browser = with_cookie(site.sessions.open({}, code, false, t0 + 299));
  EXPECT_THROW(site.sessions.open(browser, code, false, t0 + 299), Refusal);
  EXPECT_THROW(site.sessions.open({}, site.sessions.make_link({"ann"}, t0), false, t0 + 301), Refusal);
  EXPECT_EQ(site.user_of(browser, t0 + 12 * hour), "ann");
  EXPECT_EQ(site.user_of(browser, t0 + 13 * hour), "");
}

TEST(Sessions, DoNotOutliveTheTokenThatBeganThem) {
  SignIn site;
  const http::Request browser =
      with_cookie(site.sessions.open({}, site.sessions.make_link({"ann"}, t0, t0 + hour), false, t0));
  EXPECT_EQ(site.user_of(browser, t0 + hour), "ann");
  EXPECT_EQ(site.user_of(browser, t0 + hour + 1), "");
}

TEST(Sessions, SigningInAgainAndSigningOutEndAllOfTheBrowsers) {
  SignIn site;
  const auto sign_in = [&](const http::Request& from, const char* user) {
    return with_cookie(site.sessions.open(from, site.sessions.make_link({user}, t0), false, t0));
  };
  const http::Request first = sign_in({}, "ann");
  const http::Request second = sign_in(first, "bob");
  const http::Request elsewhere = sign_in({}, "bob");
  EXPECT_EQ(site.user_of(first, t0), "");
  EXPECT_EQ(site.user_of(second, t0), "bob");
  site.sessions.close(second, false, t0);
  EXPECT_EQ(site.user_of(second, t0), "");
  EXPECT_EQ(site.user_of(elsewhere, t0), "bob");
}

}  // namespace
}  // namespace crossjack::test
