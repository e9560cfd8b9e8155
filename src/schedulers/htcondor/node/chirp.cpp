#include "schedulers/htcondor/node/chirp.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/text.h"

namespace crossjack::chirp {
namespace {

std::string as_one_word(std::string_view text) {
  std::string word;
  for (const char c : text) {
    if (c == '\\' || is_space(c)) word += '\\';
    word += c;
  }
  return word;
}

}  // namespace

// The old and the new syntax of ClassAds escape differently, so characters that need an escape are replaced.
std::string ad_string(std::string_view text) {
  constexpr std::size_t longest = 990;
  std::string safe = printable(text);
  std::ranges::replace(safe, '"', '\'');
  std::ranges::replace(safe, '\\', '/');
  // The schedd would expand "$$(NAME)" when the job is matched again.
  for (std::size_t at = 0; (at = safe.find("$$", at)) != std::string::npos;) safe[++at] = ' ';
  std::size_t end = std::min(safe.size(), longest);
  while (end < safe.size() && (safe[end] & 0xc0) == 0x80) --end;  // Not within a UTF-8 character.
  safe.resize(end);
  return safe.empty() ? "undefined" : fmt::format("\"{}\"", safe);
}

Connection::Connection(const ChirpAddress& address, Seconds timeout) : deadline_(uptime() + timeout) {
  sockaddr_in v4{AF_INET, htons(address.port), {}, {}};
  sockaddr_in6 v6{AF_INET6, htons(address.port), 0, {}, 0};
  const bool is_v4 = ::inet_pton(AF_INET, address.host.c_str(), &v4.sin_addr) == 1;
  if (!is_v4 && ::inet_pton(AF_INET6, address.host.c_str(), &v6.sin6_addr) != 1)
    throw Error("'{}' is no address for chirp", address.host);
  socket_ = Fd(::socket(is_v4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const auto* const peer = is_v4 ? reinterpret_cast<sockaddr*>(&v4) : reinterpret_cast<sockaddr*>(&v6);
  if (::connect(socket_.get(), peer, is_v4 ? sizeof v4 : sizeof v6) != 0 && errno != EINPROGRESS)
    throw Error("cannot reach the job's starter: {}", errno_text());
  await(POLLOUT);
  if (!is_granted("cookie " + address.cookie)) throw Error("the job's starter refuses the chirp cookie");
}

void Connection::await(short event) const {
  pollfd waiting{socket_.get(), event, 0};
  while (::poll(&waiting, 1, static_cast<int>(std::max(0.0, deadline_ - uptime()) * 1000)) <= 0)
    if (uptime() >= deadline_ - 0.001) throw Error("the job's starter does not answer");
}

// The answer is one short line with a number.
bool Connection::is_granted(const std::string& request) {
  const std::string line = request + '\n';
  if (::send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL) != std::ssize(line))
    throw Error("cannot reach the job's starter: {}", errno_text());
  std::array<char, 16> answer{};
  for (std::size_t length = 0; length == 0 || answer[length - 1] != '\n';) {
    await(POLLIN);
    const ssize_t got = ::recv(socket_.get(), answer.data() + length, answer.size() - 1 - length, 0);
    if (got <= 0) throw Error("the job's starter has hung up");
    length += static_cast<std::size_t>(got);
  }
  return trim(answer.data()) == "0";
}

void Connection::set(const std::vector<AdAttribute>& attributes) {
  std::vector<std::string> refused;
  for (const auto& [name, expression] : attributes)
    if (!is_granted(fmt::format("set_job_attr_delayed {} {}", name, as_one_word(expression))))
      refused.push_back(name);
  if (!refused.empty())
    throw Error(
        "the job's starter refuses {}; see CHIRP_DELAYED_UPDATE_PREFIX and CHIRP_DELAYED_UPDATE_MAX_ATTRS",
        join(refused, ", "));
}

}  // namespace crossjack::chirp
