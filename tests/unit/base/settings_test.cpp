
#include "base/config/settings.h"
#include "base/net/http.h"
#include "support.h"

namespace crossjack::test {
namespace {

Settings from_yaml(const std::string& text) {
  Settings settings;
  settings.read_yaml(text, "c.yaml");
  return settings;
}

std::string complaint(const std::string& text) {
  return error_of([&] { from_yaml(text); });
}

TEST(Settings, AreReadAsPeopleTypeThem) {
  const Settings settings = from_yaml(
      "\xef\xbb\xbf# ours\r\n\r\nAgent:\r\n  Key-File: /k\r\n  interval: 010\r\n  thread_states: No\r\n  "
      "node:\r\nserver:\r\n  admins: [a, b]\r\n  clusters: x, y\r\n");
  EXPECT_EQ(settings.text("agent.key_file"), "/k");
  EXPECT_EQ(settings.number("agent.interval"), 10);
  EXPECT_FALSE(settings.is_on("agent.thread_states"));
  EXPECT_THAT(settings.list("server.admins"), ElementsAre("a", "b"));
  EXPECT_THAT(settings.list("server.clusters"), ElementsAre("x", "y"));
}

TEST(Settings, MistakesAreNamedWithTheirLine) {
  EXPECT_EQ(complaint("agent:\n  intervall: 5\n"),
            "c.yaml, line 2: unknown key 'agent.intervall'; did you mean 'agent.interval'?");
  EXPECT_THAT(complaint("agent:\n  admins: a\n"), HasSubstr("did you mean 'server.admins'"));
  EXPECT_THAT(complaint("agnet:\n  interval: 5\n"), HasSubstr("did you mean 'agent'"));
  EXPECT_THAT(complaint("interval: 5\n"), HasSubstr("did you mean 'agent.interval'"));
  EXPECT_THAT(complaint("agent:\n  node: a\n  node: b\n"), HasSubstr("line 3: agent.node is set twice"));
  EXPECT_THAT(complaint("agent:\n  interval: 1,5\n"), HasSubstr("must be a number of seconds"));
  EXPECT_THAT(complaint("agent:\n  node: [a]\n"), HasSubstr("takes a single value"));
  EXPECT_THAT(complaint("agent: [\n"), HasSubstr("this is not YAML"));
  EXPECT_THAT(complaint(std::string(100'000, '[')), HasSubstr("this is not YAML"));
}

TEST(Url, IsReadAsPeopleTypeIt) {
  EXPECT_EQ(http::parse_url("monitor").text(), "https://monitor:7470");
  EXPECT_EQ(http::parse_url("localhost").text(), "http://localhost:7470");
  EXPECT_EQ(http::parse_url("HTTPS://monitor/crossjack/").text(), "https://monitor:443/crossjack");
  EXPECT_EQ(http::parse_url("http://[::1]:80").endpoint.host, "::1");
  for (const char* text : {"ftp://a", "http://", "a:port", "a:70000", "http://a\r\nX: y", "http://u@a"})
    EXPECT_THAT(error_of([&] { http::parse_url(text); }), HasSubstr("is not a server's URL")) << text;
}

}  // namespace
}  // namespace crossjack::test
