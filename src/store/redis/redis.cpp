#include "store/redis/redis.h"

#include <hiredis/hiredis.h>

#include "base/error.h"
#include "base/net/http.h"
#include "base/os/files.h"
#include "base/text.h"

namespace crossjack {
namespace {

constexpr timeval timeout{2, 0};

// Redis has answered, so asking again would not help.
class Refused : public Error {
 public:
  using Error::Error;
};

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

RedisAddress RedisAddress::parse(std::string_view url, const std::string& password_file) {
  RedisAddress address;
  url = after_prefix(url, "redis://").value_or(url);
  const bool other_scheme = url.find("://") != std::string_view::npos;
  if (const auto at = url.rfind('@'); at != std::string_view::npos) {
    auto credentials = url.substr(0, at);
    address.user = http::percent_decode(take_until(credentials, ':'));
    address.password = http::percent_decode(credentials);
    url.remove_prefix(at + 1);
  }
  const std::string authority(take_until(url, '/'));
  if (other_scheme || authority.empty() || (!url.empty() && !all_digits(url)))
    throw UsageError("a Redis URL looks like redis://[USER@]HOST[:PORT][/DATABASE]; TLS is not supported");
  const bool has_port = authority.find(':', authority.find(']') + 1) != std::string::npos;
  const http::Endpoint endpoint = http::parse_endpoint(has_port ? authority : authority + ":6379");
  address.host = endpoint.host;
  address.port = endpoint.port;
  address.database = url;
  if (!password_file.empty()) address.password = trim(read_file(password_file, 4096));
  return address;
}

std::optional<RedisAddress> RedisAddress::from(const Settings& settings, const std::string& section) {
  const std::string& url = settings.text(section + ".redis");
  return url.empty() ? std::nullopt
                     : std::optional(parse(url, settings.text(section + ".redis_password_file")));
}

std::string RedisAddress::text() const {
  return fmt::format("redis://{}{}{}:{}", user, user.empty() ? "" : "@", host, port);
}

Redis::Redis(RedisAddress address) : address_(std::move(address)), context_(nullptr, redisFree) {}

void Redis::connect() {
  context_.reset(redisConnectWithTimeout(address_.host.c_str(), address_.port, timeout));
  if (!context_) throw std::bad_alloc();
  if (context_->err == 0) redisSetTimeout(context_.get(), timeout);
  std::vector<Command> greeting;
  if (!address_.user.empty()) greeting.push_back({"AUTH", address_.user, address_.password});
  if (address_.user.empty() && !address_.password.empty()) greeting.push_back({"AUTH", address_.password});
  if (!address_.database.empty()) greeting.push_back({"SELECT", address_.database});
  exchange(greeting);
}

std::vector<Redis::Reply> Redis::exchange(const std::vector<Command>& commands) {
  for (const Command& command : commands) {
    std::vector<const char*> words;
    std::vector<std::size_t> lengths;
    for (const std::string& word : command) {
      words.push_back(word.data());
      lengths.push_back(word.size());
    }
    redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), words.data(), lengths.data());
  }
  std::vector<Reply> replies;
  for (void* raw = nullptr; replies.size() < commands.size() && context_->err == 0 &&
                            redisGetReply(context_.get(), &raw) == REDIS_OK;) {
    const std::unique_ptr<redisReply, void (*)(void*)> reply(static_cast<redisReply*>(raw), freeReplyObject);
    flatten(*reply, replies.emplace_back());
    if (reply->type != REDIS_REPLY_ERROR) continue;
    context_.reset();
    const std::string& complaint = replies.back().front();
    throw Refused("{} says \"{}\"; {}", address_.text(), complaint.substr(0, 120), remedy_for(complaint));
  }
  if (context_->err == 0) return replies;
  const std::string reason =
      context_->err == REDIS_ERR_IO && errno == EAGAIN ? "it did not answer in time" : context_->errstr;
  context_.reset();
  throw Error("cannot reach {}: {}; check that Redis runs there", address_.text(), reason);
}

std::vector<Redis::Reply> Redis::run(const std::vector<Command>& commands) {
  // A restart of Redis shows only when the old connection is used.
  if (context_) {
    try {
      return exchange(commands);
    } catch (const Refused&) {
      throw;
    } catch (const Error&) {
      context_.reset();
    }
  }
  connect();
  return exchange(commands);
}

}  // namespace crossjack
