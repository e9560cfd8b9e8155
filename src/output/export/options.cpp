#include "output/export/options.h"

#include <sys/stat.h>

#include <cmath>

#include "base/codec/base64.h"
#include "base/net/site_key.h"
#include "base/os/secret_file.h"
#include "base/text.h"
#include "base/times.h"

namespace crossjack {
namespace {

// The message leaves the URL out, since it may hold a password.
std::optional<http::Url> url_in(const Settings& settings, std::string_view name) {
  const std::string& text = settings.text(name);
  if (text.empty()) return std::nullopt;
  if (!to_lower(text).starts_with("https://") && !to_lower(text).starts_with("http://"))
    throw UsageError("{} must start with https:// or http://", name);
  try {
    return http::parse_url(text);
  } catch (const UsageError&) {
    throw UsageError("{} must be like https://HOST[:PORT][/PATH], with no login, query or space", name);
  }
}

std::string checked_index(const std::string& name) {
  const bool is_plain =
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string::npos;
  if (!is_plain || name.empty() || name.size() > 255 || (!is_letter(name[0]) && !is_digit(name[0])))
    throw UsageError("export.bulk_index takes small letters and digits, and after the first also . _ and -");
  return name;
}

std::string authorization_in(const std::string& path) {
  if (path.empty()) return "";
  const std::string login = read_secret_line(path);
  const bool is_header = to_lower(login).starts_with("apikey ") || to_lower(login).starts_with("bearer ");
  if (printable(login) != login || (!is_header && login.find(':') == std::string::npos))
    throw Error("{} must have one line: USER:PASSWORD, `ApiKey KEY` or `Bearer TOKEN`", path);
  return is_header ? login : "Basic " + wire::to_base64(login);
}

// Without a secret, anyone could hash a list of likely names and compare.
std::function<std::string(const std::string&)> pseudonyms_from(const std::string& path) {
  if (path.empty()) return {};
  struct stat status {};
  std::string secret = ::stat(path.c_str(), &status) != 0 && errno == ENOENT ? "" : read_secret_file(path);
  if (secret.size() < SiteKey::shortest)
    throw Error(
        "pseudonyms need {0} or more bytes in {1}; make it with `(umask 077; head -c {0} /dev/urandom > {1})`",
        SiteKey::shortest, path);

  return [key = SiteKey(std::move(secret))](const std::string& user) {
    return "user-" + key.sign(SiteKey::Purpose::pseudonym, user).substr(0, 16);
  };
}

}  // namespace

ExportOptions ExportOptions::from(const Settings& settings, Timestamp now) {
  const std::string& since = settings.text("export.since");
  ExportOptions options{
      .gracc = url_in(settings, "export.gracc_url"),
      .bulk = url_in(settings, "export.bulk_url"),
      .ca_file = settings.text("export.ca_file"),
      .allows_plain = settings.is_on("tls.allow_plain_http"),
      .sender = {.site = settings.text("export.site"),
                 .probe = settings.text("export.probe"),
                 .virtual_organization = settings.text("export.vo"),
                 .payload = settings.is_on("export.payload"),
                 .index = checked_index(settings.text("export.bulk_index")),
                 .pseudonym = pseudonyms_from(settings.text("export.pseudonym_key_file"))},
      .accounts = settings.list("export.accounts"),
      .since = since.empty() ? Figure() : parse_time_option(since, "export.since", now, DateOrder::unknown),
      .selection = fmt::format("{} {}", since, settings.text("export.accounts")),
      .read_at = std::floor(now),
      .delay = settings.number("export.delay"),
      .interval = settings.number("export.interval")};
  if (options.bulk) options.bulk_authorization = authorization_in(settings.text("export.bulk_login_file"));
  if (options.gracc && options.sender.site.empty())
    throw UsageError("GRACC needs the name by which OSG knows this site; set export.site");
  if (options.gracc && options.gracc->prefix.empty()) options.gracc->prefix = "/gratia-servlets/rmi";
  return options;
}

}  // namespace crossjack
