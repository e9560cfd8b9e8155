#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/config/yaml_item.h"
#include "base/hostlist.h"
#include "base/net/certificate.h"
#include "base/net/http.h"
#include "base/net/site_key.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "base/os/terminal.h"
#include "base/text.h"
#include "programs/server/main/trust_commands.h"
#include "programs/server/own_certificate.h"

namespace crossjack {
namespace {

struct WantedSetting {
  std::string section;
  std::string key;
  std::string value;

  [[nodiscard]] std::string name() const { return section + "." + key; }
};

// The server reads it by the group of its directory.
void make_site_key(const std::string& path, const std::string& directory) {
  if (::access(path.c_str(), F_OK) != 0) {
    write_all(open_file(path, O_WRONLY | O_CREAT | O_EXCL), random_hex(SiteKey::shortest), path);
    print(fmt::format("Made the site key, {}.\n", path));
  }
  SiteKey::load(path);
  struct stat status {};
  if (::geteuid() != 0 || ::stat(directory.c_str(), &status) != 0 || status.st_uid == 0) return;
  if (::chown(path.c_str(), static_cast<uid_t>(-1), status.st_gid) != 0 || ::chmod(path.c_str(), 0640) != 0)
    throw Error("cannot let the server read {}: {}", path, errno_text());
}

Settings settings_in(const std::string& text, const std::string& path) {
  Settings settings;
  settings.read_yaml(text, path);
  return settings;
}

// The admin's lines and comments stay. A section that is there gains the key below its heading.
std::string with_setting(std::string text, const WantedSetting& wanted) {
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  const std::string line = fmt::format("{}: {}\n", wanted.key, wanted.value);
  const std::size_t heading = ("\n" + text).find("\n" + wanted.section + ":");
  if (heading == std::string::npos) return fmt::format("{}{}:\n  {}", text, wanted.section, line);
  const std::size_t body = text.find('\n', heading) + 1;
  const std::size_t indent = std::min(text.find_first_not_of(' ', body), text.size()) - body;
  return text.insert(body, std::string(indent > 0 ? indent : 2, ' ') + line);
}

// A setting that has a value of the site's own keeps it. False if the file does not have the wanted value
// then.
bool add_if_unset(std::string& text, const std::string& path, const WantedSetting& wanted) {
  const std::string name = wanted.name();
  const Settings before = settings_in(text, path);
  const std::vector<std::string> values = before.list(name);
  if (std::ranges::count(values, wanted.value) > 0) return true;
  if (before.text(name) != Settings().text(name))
    return name == "server.listen" &&
           http::parse_endpoint(before.text(name)).port == http::parse_endpoint(wanted.value).port;
  try {
    std::string edited = with_setting(text, wanted);
    if (settings_in(edited, path).text(name) != wanted.value) return false;
    text = std::move(edited);
    return true;
  } catch (const UsageError&) {
    return false;  // Its YAML is in another style.
  }
}

// The server speaks both on one port.
std::string with_https(std::string text, const std::string& plain_url) {
  if (!plain_url.starts_with("http://") || is_loopback_name(http::parse_url(plain_url).endpoint.host))
    return text;
  for (auto at = text.find(plain_url); at != std::string::npos; at = text.find(plain_url, at))
    text.insert(at + 4, "s");
  return text;
}

// Without a port, it has the one that the server listens on.
http::Url server_url_of(std::string_view typed, const Settings& settings) {
  std::string address(after_prefix(typed, "https://").value_or(typed));
  const auto is_of_an_address = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view(".-_:[]").find(c) != std::string_view::npos;
  };
  if (address.empty() || !std::ranges::all_of(address, is_of_an_address) ||
      (!address.starts_with('[') && std::ranges::count(address, ':') > 1))
    throw UsageError(
        "give the name by which nodes reach this host, such as monitor, monitor:7470 or [2001:db8::1]");
  if (address.ends_with(']') || address.find(':') == std::string::npos)
    address += fmt::format(":{}", http::parse_endpoint(settings.text("server.listen")).port);
  return http::parse_url("https://" + address);
}

}  // namespace

int setup_command(const std::string& address, const Settings& settings) {
  const http::Url url = server_url_of(address, settings);
  const std::string& host = url.endpoint.host;

  const std::string path = Settings::file();
  const std::string& directory = settings.text("server.data");
  const Fd file = open_file(path, O_WRONLY | O_CREAT, 0644);
  const std::string before = read_file(path, 1 << 20);
  make_site_key(settings.text("server.key_file"), directory);
  act_as_owner_of(directory);
  const std::string certificate = own_certificate(directory, host);

  std::string text = before;
  for (const char* name : {"client.server", "agent.server"})
    if (const std::string old = settings_in(text, path).text(name);
        !old.empty() && http::parse_url(old).endpoint.port == url.endpoint.port)
      text = with_https(std::move(text), old);
  const std::string everywhere = host.find(':') == std::string::npos ? "0.0.0.0" : "[::]";
  std::vector<WantedSetting> left;
  for (const WantedSetting& wanted : std::to_array<WantedSetting>(
           {{"client", "server", url.text()},
            {"agent", "server", url.text()},
            {"server", "listen", fmt::format("{}:{}", everywhere, url.endpoint.port)},
            {"tls", "server_pins", pin_of_file(certificate)}}))
    if (!add_if_unset(text, path, wanted)) left.push_back(wanted);
  // The text only grows, so it can be written over the old one, which this user could not replace.
  if (text != before) write_all(file, text, path);
  // Nodes may reach the server by another name than users do.
  const Settings after = settings_in(text, path);
  if (after.text("client.server") == url.text() || after.text("agent.server") == url.text())
    std::erase_if(
        left, [&](const WantedSetting& wanted) { return after.text(wanted.name()).starts_with("https://"); });
  for (const WantedSetting& wanted : left) {
    const std::string& kept = after.text(wanted.name());
    log("by hand, put {} in {} of {}{}", wanted.value, wanted.name(), path,
        kept.empty() ? "" : ", which now has " + kept);
  }
  if (!left.empty()) return 1;
  print(fmt::format(
      "{} names {} and its certificate's pin.\nCopy it to every host, and {} to the compute nodes.\n", path,
      url.text(), settings.text("server.key_file")));
  return 0;
}

}  // namespace crossjack
