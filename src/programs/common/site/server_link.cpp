#include "programs/common/site/server_link.h"

#include <sys/stat.h>
#include <algorithm>
#include <filesystem>
#include "base/error.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "base/os/secret_file.h"
#include "base/text.h"
#include "output/json/report_json.h"
#include "programs/common/server_trust.h"
#include "schedulers/scheduler.h"

namespace crossjack {

namespace {

// A user's umask often leaves a file readable, inside a home directory that is closed.
bool is_within_anyones_reach(const std::string& path) {
  std::error_code ignored;
  for (auto folder = std::filesystem::canonical(path, ignored).parent_path(); folder.has_relative_path();
       folder = folder.parent_path())
    if (struct stat status{}; ::stat(folder.c_str(), &status) == 0 && (status.st_mode & S_IXOTH) == 0)
      return false;
  return true;
}

std::string token_in(const std::string& path) {
  if (is_within_anyones_reach(path)) refuse_if_all_can_read(path);
  const std::string content = read_file(path, 4096);
  std::string token(trim(without_bom(content)));
  if (token.empty() || printable(token) != token)
    throw Error("{} does not hold a token from `crossjack-server token`", path);
  return token;
}

}  // namespace

std::string saved_token_path(const http::Url& server) {
  const auto home = environment("HOME");
  const std::string settings = environment("XDG_CONFIG_HOME").value_or(home ? *home + "/.config" : "");
  std::string name =
      fmt::format("{}:{}{}", to_lower(server.endpoint.host), server.endpoint.port, server.prefix);
  std::ranges::replace(name, '/', '_');
  return settings.empty() ? "" : settings + "/crossjack/tokens/" + name;
}

ServerLink::ServerLink(const Settings& settings, Seconds timeout)
    : fallback_(choose_scheduler(settings.text("client.scheduler")).dialect().terms.accounting) {
  if (settings.text("client.server").empty()) return;
  url_ = http::parse_url(settings.text("client.server"));
  if (const std::string& path = settings.text("client.token_file"); !path.empty()) {
    token_ = token_in(path);
  } else if (const std::string saved = saved_token_path(*url_); ::access(saved.c_str(), R_OK) == 0) {
    token_ = token_in(saved);
    token_is_saved_ = true;
  }
  credentials_ = HostCredentials(settings);
  http::Client::Options trust = server_trust(settings, "client");
  trust.timeout = timeout;
  // An admin's token ends with the pin of the server that made it.
  if (const std::string pin = std::string(pin_prefix) + token_.substr(token_.find('.') + 1); is_pin(pin))
    trust.pins.push_back(pin);
  client_.emplace(*url_, std::move(trust));
}

std::optional<std::string> ServerLink::get(const std::string& target) {
  if (!client_) return std::nullopt;
  try {
    return ask(target);
  } catch (const ServerUnusable& error) {
    log("{}. Asking {} instead", error.what(), fallback_);
    client_.reset();
    return std::nullopt;
  }
}

http::Response ServerLink::send_as_user(const std::string& target, const char* method) {
  if (!token_.empty()) return send({method, target, {{"authorization", "Bearer " + token_}}});
  http::Response response;
  std::string schedulers_refusal;
  try {
    credentials_.offer(target, [&](const std::string& authorization) {
      response = send({method, target, {{"authorization", authorization}}});
      if (response.status == 401 && !authorization.starts_with("MUNGE "))
        schedulers_refusal = views::error_from_json(response.body);
      return response.status != 401;
    });
  } catch (const NoCredential& error) {
    throw ServerUnusable("cannot sign in to {}: {}", url_ ? url_->text() : "", error.what());
  }
  // A scheduler that knows the user can still tell them of their jobs.
  if (response.status == 401 && !schedulers_refusal.empty()) throw ServerUnusable("{}", schedulers_refusal);
  return response;
}

http::Response ServerLink::send(http::Request request) {
  if (!client_ || !url_) throw ServerUnusable("no server is set");
  try {
    return client_->send(std::move(request));
  } catch (const UntrustedServer& error) {
    throw ServerUnusable("{}; {}", error.what(), untrusted_server_remedy(*url_));
  } catch (const Error& error) {
    throw ServerUnreachable(
        "{}; check that crossjack-server is running, and the address in CROSSJACK_SERVER or client.server",
        error.what());
  }
}

std::string ServerLink::ask(const std::string& target, const char* method) {
  if (!client_ || !url_) throw ServerUnusable("no server is set");
  http::Response response = send_as_user(target, method);
  if (response.status == 401 && std::exchange(token_is_saved_, false)) {
    token_.clear();
    try {
      response = send_as_user(target, method);
    } catch (const ServerUnusable&) {
      throw Error("your sign-in to {} has ended; run `crossjack login`", url_->text());
    }
  }
  if (response.status == 200) return std::move(response.body);
  const std::string reason = views::error_from_json(response.body);
  if (reason.empty())
    throw ServerUnusable("{}; {}", fmt::format("{} answers HTTP {}", url_->text(), response.status),
                         "check that it is crossjack-server");
  if (response.status >= 500) throw ServerUnusable("{}; {}", url_->text(), reason);
  if (response.status == 403) throw Forbidden("{}", reason);
  throw Error("{}", reason);
}

}  // namespace crossjack
