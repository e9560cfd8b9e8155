#include "store/redis/redis.h"

#include <hiredis/hiredis.h>

#include <array>
#include "base/error.h"
#include "base/net/http.h"
#include "base/os/secret_file.h"
#include "base/text.h"

namespace crossjack {
namespace {

constexpr Seconds timeout = 2;

void flatten(const redisReply& reply, Redis::Reply& texts) {
  if (reply.str != nullptr) texts.emplace_back(reply.str, reply.len);
  for (std::size_t i = 0; i < reply.elements; ++i) flatten(*reply.element[i], texts);
}

std::string_view remedy_for(std::string_view complaint) {
  if (complaint.starts_with("NOAUTH") || complaint.starts_with("WRONGPASS") ||
      complaint.starts_with("ERR AUTH"))
    return "put the right user in the URL, and the password in redis_password_file";
  if (complaint.starts_with("NOPERM"))
    return "give this Redis user the commands and the keys crossjack:* (see docs/admins/redis.md)";
  return "see Redis's own log and settings";
}

}  // namespace

RedisAddress RedisAddress::parse(std::string_view url) {
  RedisAddress address;
  address.tls = url.starts_with("rediss://");
  url = after_prefix(url, address.tls ? "rediss://" : "redis://").value_or(url);
  const bool other_scheme = url.find("://") != std::string_view::npos;
  if (const auto at = url.rfind('@'); at != std::string_view::npos) {
    auto credentials = url.substr(0, at);
    address.user = http::percent_decode(take_until(credentials, ':'));
    if (!credentials.empty())
      throw UsageError(
          "a Redis URL must not hold the password, since users can read the settings; put it in a private file, and name that as redis_password_file");
    url.remove_prefix(at + 1);
  }
  const std::string authority(take_until(url, '/'));
  if (other_scheme || authority.empty() || (!url.empty() && !all_digits(url)))
    throw UsageError(
        "a Redis URL looks like rediss://[USER@]HOST[:PORT][/DATABASE], or redis:// on loopback");
  const bool has_port = authority.find(':', authority.find(']') + 1) != std::string::npos;
  const http::Endpoint endpoint = http::parse_endpoint(has_port ? authority : authority + ":6379");
  address.host = endpoint.host;
  address.port = endpoint.port;
  address.database = url;

  return address;
}

std::optional<RedisAddress> RedisAddress::from(const Settings& settings, const std::string& section) {
  const std::string& url = settings.text(section + ".redis");
  if (url.empty()) return std::nullopt;
  RedisAddress address = parse(url);
  if (const std::string& file = settings.text(section + ".redis_password_file"); !file.empty())
    address.password = read_secret_line(file);
  address.trust = {.ca_file = settings.text(section + ".redis_ca_file"),
                   .allows_plain = settings.is_on("tls.allow_plain_http")};
  return address;
}

std::string RedisAddress::text() const {
  return fmt::format("redis{}://{}{}{}:{}", tls ? "s" : "", user, user.empty() ? "" : "@", host, port);
}

Redis::Redis(RedisAddress address)
    : address_(std::move(address)),
      socket_(std::make_unique<ClientSocket>(
          address_.text(), http::Endpoint{address_.host, static_cast<std::uint16_t>(address_.port)},
          address_.tls, address_.trust)) {}

void Redis::connect() {
  socket_->connect(timeout, timeout);
  std::vector<Command> greeting;
  if (!address_.user.empty()) greeting.push_back({"AUTH", address_.user, address_.password});
  if (address_.user.empty() && !address_.password.empty()) greeting.push_back({"AUTH", address_.password});
  if (!address_.database.empty()) greeting.push_back({"SELECT", address_.database});
  exchange(greeting);
}

Redis::Reply Redis::read_reply(redisReader& reader) {
  void* raw = nullptr;
  std::array<char, 16384> chunk;
  while (redisReaderGetReply(&reader, &raw) == REDIS_OK && raw == nullptr) {
    socket_->allow(timeout);
    const std::size_t bytes = socket_->read_some(chunk);
    if (bytes == 0) throw LinkFailure("it closed the connection", /*may_be_stale=*/true);
    redisReaderFeed(&reader, chunk.data(), bytes);
  }
  if (raw == nullptr) throw LinkFailure(reader.errstr, /*may_be_stale=*/false);
  const std::unique_ptr<redisReply, void (*)(void*)> reply(static_cast<redisReply*>(raw), freeReplyObject);
  Reply texts;
  flatten(*reply, texts);
  if (reply->type != REDIS_REPLY_ERROR) return texts;
  socket_->close();
  throw Error("{} says \"{}\"; {}", address_.text(), texts.front().substr(0, 120), remedy_for(texts.front()));
}

// hiredis has no TLS before its release 1.0, so it only parses here.
std::vector<Redis::Reply> Redis::exchange(const std::vector<Command>& commands) {
  std::string request;
  for (const Command& command : commands) {
    request += fmt::format("*{}\r\n", command.size());
    for (const std::string& word : command) request += fmt::format("${}\r\n{}\r\n", word.size(), word);
  }
  socket_->allow(timeout);
  socket_->write(request);
  const std::unique_ptr<redisReader, void (*)(redisReader*)> reader(redisReaderCreate(), redisReaderFree);
  if (!reader) throw std::bad_alloc();
  std::vector<Reply> replies;
  while (replies.size() < commands.size()) replies.push_back(read_reply(*reader));
  return replies;
}

std::vector<Redis::Reply> Redis::run(const std::vector<Command>& commands) {
  for (bool reused = socket_->is_open();; reused = false) {
    try {
      if (!reused) connect();
      return exchange(commands);
    } catch (const UntrustedServer& error) {
      throw Error("{}; {}", error.what(),
                  address_.tls
                      ? "use a name that is in the certificate, and name its authority in redis_ca_file"
                      : "use rediss://, or set tls.allow_plain_http");
    } catch (const LinkFailure& failure) {
      socket_->close();
      if (!reused || !failure.may_be_stale())
        throw Error("cannot reach {}: {}; check that Redis runs there, {}", address_.text(), failure.what(),
                    address_.tls ? "with TLS and `tls-auth-clients no`" : "without TLS");
    }
  }
}

}  // namespace crossjack
