#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/os/log.h"
#include "base/os/terminal.h"
#include "base/text.h"
#include "model/json/mapping.h"
#include "output/json/report_json.h"
#include "programs/cli/main/commands.h"
#include "programs/common/site/server_link.h"

namespace crossjack {
namespace {

// The server's answers at the start of the device flow and to each poll.
struct LoginAnswer {
  std::string device_code;
  std::string user_code;
  std::string url;
  Seconds interval_seconds = 5;
  Seconds lasts_seconds = 0;
  std::string status;
  std::string user;
  std::string token;
};

}  // namespace

template <>
struct views::Keys<LoginAnswer> {
  static void list(auto& key, auto& answer) {
    key("device_code", answer.device_code);
    key("user_code", answer.user_code);
    key("url", answer.url);
    key("interval_seconds", answer.interval_seconds);
    key("lasts_seconds", answer.lasts_seconds);
    key("status", answer.status);
    key("user", answer.user);
    key("token", answer.token);
  }
};

namespace {

http::Url login_server(const Settings& settings) {
  if (settings.text("client.server").empty())
    throw Error("no server is set; name your site's in CROSSJACK_SERVER or client.server");
  return http::parse_url(settings.text("client.server"));
}

// Throws ServerUnusable for a failure that may pass.
void throw_unless_ok(const http::Response& response) {
  if (response.status == 200) return;
  std::string reason = printable(views::error_from_json(response.body));
  if (reason.empty()) reason = fmt::format("the server answers HTTP {}", response.status);
  if (response.status == 429 || response.status >= 500) throw ServerUnusable("{}", reason);
  throw Error("{}", reason);
}

LoginAnswer post_login_step(ServerLink& server, const char* target, std::string form = "") {
  const http::Response response =
      server.send({.method = "POST",
                   .target = target,
                   .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                   .body = std::move(form)});
  throw_unless_ok(response);
  try {
    LoginAnswer answer;
    views::JsonReader::read(views::JsonTree::parse(response.body, 4).view(), answer);
    return answer;
  } catch (const views::UnexpectedJson&) {
    throw Error("the server's answer is not about a sign-in; check that the URL is that of crossjack-server");
  }
}

// Keeps to RFC 8628, section 3.5: five seconds more after "slow_down", and twice as long after a failure.
LoginAnswer await_approval(ServerLink& server, const LoginAnswer& start) {
  constexpr int most_failures_in_a_row = 3;
  const Seconds deadline = uptime() + start.lasts_seconds;
  Seconds interval = std::max(start.interval_seconds, 1.0);
  for (int failures = 0; uptime() + interval < deadline;) {
    std::this_thread::sleep_for(std::chrono::duration<double>(interval));
    try {
      LoginAnswer answer = post_login_step(server, "/api/v1/oidc/device/poll",
                                           "device_code=" + http::percent_encode(start.device_code));
      if (!answer.token.empty()) return answer;
      if (answer.status == "slow_down") interval += 5;
      failures = 0;
    } catch (const ServerUnusable& error) {
      if (++failures > most_failures_in_a_row) throw;
      log("{}. Trying again", error.what());
      interval *= 2;
    }
  }
  throw Error("the code has expired; run `crossjack login` again");
}

// Empty if there is none.
std::string token_saved_in(const std::string& path) {
  if (::access(path.c_str(), F_OK) != 0) return "";
  const std::string token(trim(read_file(path, 4096)));
  return printable(token) == token ? token : "";
}

void revoke_at(ServerLink& server, const std::string& token) {
  const http::Response response = server.send(
      {.method = "DELETE", .target = "/api/v1/token", .headers = {{"authorization", "Bearer " + token}}});
  if (response.status != 401) throw_unless_ok(response);  // With 401 it had ended already.
}

}  // namespace

int login_command(const Settings& settings) {
  const std::string path = saved_token_path(login_server(settings));
  if (path.empty()) throw Error("there is no place for the token; set HOME or XDG_CONFIG_HOME");
  ServerLink server(settings);
  make_private_directory(std::filesystem::path(path).parent_path());
  const LoginAnswer start = post_login_step(server, "/api/v1/oidc/device/start");
  print(fmt::format("In a browser on any device, open\n\n    {}\n\nand enter the code\n\n    {}\n\n",
                    printable(start.url), printable(start.user_code)));
  const LoginAnswer login = await_approval(server, start);
  const std::string earlier = token_saved_in(path);
  replace_file(path, login.token + "\n");
  if (!earlier.empty()) attempt("revoke the earlier sign-in", [&] { revoke_at(server, earlier); });
  print(fmt::format("Signed in as {} for {}. `crossjack logout` ends that sooner.\n", printable(login.user),
                    format_duration(login.lasts_seconds)));
  if (!settings.text("client.token_file").empty())
    log("commands use CROSSJACK_TOKEN_FILE or client.token_file instead, until you unset it");
  return 0;
}

int logout_command(const Settings& settings) {
  const http::Url url = login_server(settings);
  const std::string path = saved_token_path(url);
  if (::access(path.c_str(), F_OK) != 0) {
    print(fmt::format("You are not signed in to {}.\n", url.text()));
    return 0;
  }
  try {
    if (const std::string token = token_saved_in(path); !token.empty()) {
      ::chmod(path.c_str(),
              0600);  // ServerLink refuses a token that all can read, which most needs revoking.
      ServerLink server(settings);
      revoke_at(server, token);
    }
  } catch (const Error& error) {
    throw Error("you are still signed in, since the token was not revoked: {}", error.what());
  }
  if (::unlink(path.c_str()) != 0) throw Error("the token is revoked, but {} stays: {}", path, errno_text());
  print("Signed out.\n");
  return 0;
}

}  // namespace crossjack
