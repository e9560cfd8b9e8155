#include "programs/common/site/server_link.h"

#include "base/error.h"
#include "base/net/munge.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "base/text.h"
#include "output/json/report_json.h"
#include "programs/common/server_trust.h"
#include "schedulers/scheduler.h"

namespace crossjack {

ServerLink::ServerLink(const Settings& settings)
    : fallback_(choose_scheduler(settings.text("client.scheduler")).dialect().terms.accounting) {
  if (settings.text("client.server").empty()) return;
  url_ = http::parse_url(settings.text("client.server"));
  if (const std::string& path = settings.text("client.token_file"); !path.empty()) {
    token_ = trim(read_file(path, 4096));
    if (token_.empty() || printable(token_) != token_)
      throw Error("{} does not hold a token from `crossjack-server token`", path);
  }
  if (const std::string& user = settings.text("client.server_user"); !user.empty()) {
    server_uid_ = user_id(user);
    if (!server_uid_) throw UsageError("client.server_user is '{}', but there is no such user here", user);
  }
  client_.emplace(*url_, server_trust(settings, "client"));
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

std::string ServerLink::ask(const std::string& target, const char* method) {
  if (!client_ || !url_) throw ServerUnusable("no server is set");
  http::Request request{.method = method, .target = target};
  try {
    request.headers["authorization"] =
        token_.empty() ? "MUNGE " + make_munge_credential(target, server_uid_) : "Bearer " + token_;
  } catch (const Error& error) {
    throw ServerUnusable("{}; {}", fmt::format("{} to {}", error.what(), url_->text()),
                         "start munged, or get a token from an admin and set CROSSJACK_TOKEN_FILE");
  }
  http::Response response;
  try {
    response = client_->send(std::move(request));
  } catch (const UntrustedServer& error) {
    throw ServerUnusable("{}; {}", error.what(), untrusted_server_remedy(*url_));
  } catch (const Error& error) {
    throw ServerUnusable(
        "{}; {}", error.what(),
        "check that crossjack-server is running, and the address in CROSSJACK_SERVER or client.server");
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
