#include "programs/server/main/trust_commands.h"

#include <grp.h>
#include <sys/stat.h>
#include "base/calendar_time.h"
#include "base/net/certificate.h"
#include "base/os/clock.h"
#include "base/os/log.h"
#include "base/os/terminal.h"
#include "base/text.h"
#include "programs/server/main/store_commands.h"
#include "programs/server/own_certificate.h"
#include "programs/server/tokens.h"
#include "store/sql/store.h"

namespace crossjack {
namespace {

std::string_view name_of(TokenKind kind) {
  if (kind == TokenKind::by_admin) return "token";
  return kind == TokenKind::login ? "login" : "browser";
}

void list_tokens(sql::TokenTable& table, Timestamp now) {
  std::vector<Token> tokens = table.all(now);
  std::erase_if(tokens, [](const Token& token) { return token.kind == TokenKind::link; });
  if (tokens.empty()) return print("There are no tokens or sessions.\n");
  const auto user_of = [](const Token& token) {
    return token.owner.name.empty() ? std::to_string(token.owner.uid.value_or(0))
                                    : printable(token.owner.name);
  };
  std::size_t width = 4;
  for (const Token& token : tokens) width = std::max(width, user_of(token).size());
  print(fmt::format("{:{}}  {:7}  {:16}  {}\n", "USER", width, "KIND", "MADE", "EXPIRES"));
  for (const Token& token : tokens)
    print(fmt::format("{:{}}  {:7}  {:16}  {}{}\n", user_of(token), width, name_of(token.kind),
                      local_minute(token.made_at), local_minute(token.expires_at),
                      has_lost_account(token) ? "  refused: the account is gone" : ""));
}

void revoke_tokens(sql::TokenTable& table, const std::string& user, Timestamp now) {
  Owner owner = owner_named(user);
  if (!owner.uid) owner.uid = to_number<std::uint32_t>(user);
  const std::size_t removed = table.remove_of(owner, now);
  if (removed == 0)
    throw Error("{} has no token or session; `crossjack-server token --list` shows who has", user);
  print(fmt::format("Revoked every token and session of {}: {} in all.\n", user, removed));
}

// The pin after the dot lets a host without the site's settings trust the server.
void issue_token(sql::TokenTable& table, const TokenArguments& arguments, const Settings& settings,
                 Timestamp now) {
  const Owner owner = owner_named(arguments.user);
  const std::string pin = pin_of_file(own_certificate(settings.text("server.data")));
  const std::string secret = Tokens(table).issue(TokenKind::by_admin, owner, now, arguments.days * day);
  print(fmt::format("{}.{}\n", secret, pin.substr(pin_prefix.size())));
  if (!owner.uid)
    log("this host knows no user {}, so only its expiry or --revoke ends the token", owner.name);
}

// A token from a store that no server uses would only be refused later.
void expect_server_directory(const Settings& settings) {
  const std::string& directory = settings.text("server.data");
  if (directory == Settings().text("server.data") && ::access(directory.c_str(), F_OK) != 0 &&
      errno == ENOENT)
    throw Error("there is no {}; run this on the server's host, or name its directory with --data",
                directory);
  if (::access(directory.c_str(), W_OK) != 0 && errno == EACCES)
    throw Error("{} is closed to you; run this as root, or as the server's user", directory);
}

}  // namespace

void act_as_owner_of(const std::string& directory) {
  struct stat status {};
  if (::geteuid() != 0 || ::stat(directory.c_str(), &status) != 0 || status.st_uid == 0) return;
  if (::setgroups(0, nullptr) != 0 || ::setgid(status.st_gid) != 0 || ::setuid(status.st_uid) != 0)
    throw Error("cannot become the owner of {}: {}", directory, errno_text());
}

void token_command(const TokenArguments& arguments, const Settings& settings) {
  if (arguments.list && !arguments.user.empty())
    throw UsageError("--list shows everyone's tokens, and takes no user");
  if (!arguments.list && arguments.user.empty()) throw UsageError("name a user, or else give --list");
  if (arguments.days <= 0) throw UsageError("--days must be more than 0");
  expect_server_directory(settings);
  const StorePlace place = store_in(settings);
  if ((arguments.list || arguments.revoke) && !place.may_exist())
    throw Error("there is no database in {}; name the server's directory with --data", place.directory);
  act_as_owner_of(place.directory);
  if (!place.may_exist())
    log("there is no database in {} yet, so the token is only for a server that will use that directory",
        place.directory);
  Store store(place, StoreUse::importing);
  if (arguments.list) return list_tokens(store.tokens, wall_time());
  if (arguments.revoke) return revoke_tokens(store.tokens, arguments.user, wall_time());
  issue_token(store.tokens, arguments, settings, wall_time());
}

void pin_command(const Settings& settings) {
  expect_server_directory(settings);
  act_as_owner_of(settings.text("server.data"));
  print(pin_of_file(own_certificate(settings.text("server.data"))) + "\n");
}

}  // namespace crossjack
