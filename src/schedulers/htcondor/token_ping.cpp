#include "schedulers/htcondor/token_ping.h"

#include <fcntl.h>

#include <cstdlib>

#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "schedulers/htcondor/tools.h"

namespace crossjack::condor {
namespace {

constexpr Seconds ping_timeout = 5;

// HTCondor's commands take tokens only from files in a directory.
class TokenDirectory {
 public:
  TokenDirectory() : path_(environment("TMPDIR").value_or("/tmp") + "/crossjack-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw Error("cannot make {}: {}", path_, errno_text());
    file_ = path_ + "/token";
  }
  TokenDirectory(const TokenDirectory&) = delete;
  TokenDirectory& operator=(const TokenDirectory&) = delete;
  ~TokenDirectory() {
    ::unlink(file_.c_str());
    ::rmdir(path_.c_str());
  }

  void put(std::string_view token) const {
    write_all(open_file(file_, O_WRONLY | O_CREAT | O_EXCL), fmt::format("{}\n", token), file_);
  }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::string file_;
};

std::vector<std::string> settings_for_only(const TokenDirectory& tokens) {
  std::vector<std::string> settings;
  // A site's TOOL.NAME would win over a plain NAME.
  for (const char* prefix : {"_CONDOR_", "_CONDOR_TOOL."})
    for (const std::string& setting :
         {"SEC_TOKEN_DIRECTORY=" + tokens.path(), "SEC_TOKEN_SYSTEM_DIRECTORY=" + tokens.path(),
          std::string("SEC_CLIENT_AUTHENTICATION=REQUIRED"),
          std::string("SEC_CLIENT_AUTHENTICATION_METHODS=IDTOKENS")})
      settings.push_back(prefix + setting);
  return settings;
}

}  // namespace

ScheddContact contact_of_schedd(const std::string& name) {
  Tools tools(name);
  ScheddContact contact{.uid_domain = tools.setting("UID_DOMAIN")};
  if (contact.uid_domain.empty()) throw Error("the schedd {} does not say its UID_DOMAIN", tools.name());
  if (!tools.is_remote()) return contact;
  // condor_ping could look it up, but the collector may not take a token that the schedd has signed.
  const std::string listed =
      output_of({{"condor_status", "-schedd", tools.name(), "-af", "MyAddress"}, {}, ping_timeout});
  contact.address = word_at(listed, 0);
  if (!contact.address.starts_with('<'))
    throw Error("the collector does not know the schedd {}", tools.name());
  return contact;
}

std::optional<std::string> identity_with_token(const ScheddContact& schedd, std::string_view token) {
  const TokenDirectory tokens;
  tokens.put(token);
  Invocation ping{
      {"condor_ping", "-table", "-type", "SCHEDD", "READ"}, settings_for_only(tokens), ping_timeout};
  if (!schedd.address.empty()) ping.arguments.insert(ping.arguments.end(), {"-address", schedd.address});
  std::string table;
  try {
    run_program(ping, [&](std::string_view text) { table += text; });
  } catch (const Error&) {
    if (table.find(" FAIL ") != std::string::npos) return std::nullopt;
    throw;
  }
  // The columns are the level, the method, encryption, integrity, the decision and the identity.
  for (const auto row : split(table, '\n'))
    if (word_at(row, 0) == "READ" && (word_at(row, 1) == "IDTOKENS" || word_at(row, 1) == "TOKEN") &&
        word_at(row, 4) == "ALLOW" && word_at(row, 6).empty())
      return std::string(word_at(row, 5));
  return std::nullopt;
}

}  // namespace crossjack::condor
