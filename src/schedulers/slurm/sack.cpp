#include "schedulers/slurm/sack.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>

#include "base/error.h"
#include "base/os/host.h"
#include "base/text.h"

namespace crossjack::slurm {
namespace {

// Of Slurm 23.11, which brought the socket. Daemons up to 26.05 only log the version.
constexpr std::uint16_t sack_protocol_version = 40 << 8;
constexpr std::uint32_t sack_create_call = 64001;
constexpr std::uint32_t sack_verify_call = 64002;
constexpr std::uint32_t any_reader = 0xffffffff;
constexpr std::uint32_t longest_sack_token = 1 << 20;
constexpr timeval sack_timeout{.tv_sec = 5, .tv_usec = 0};

template <class Number>
std::string in_network_order(Number number) {
  std::string bytes;
  for (int shift = 8 * (sizeof number - 1); shift >= 0; shift -= 8)
    bytes += static_cast<char>(number >> shift);
  return bytes;
}

std::string with_length(std::string_view bytes) {
  return in_network_order(static_cast<std::uint32_t>(bytes.size())).append(bytes);
}

// One call; the daemon closes the connection after its answer.
class SackConnection {
 public:
  explicit SackConnection(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
      if (path.size() >= sizeof address.sun_path) continue;
      path.copy(address.sun_path, path.size());
      socket_ = Fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
      for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
        ::setsockopt(socket_.get(), SOL_SOCKET, option, &sack_timeout, sizeof sack_timeout);
      path_ = path;
      if (::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return;
    }
    throw Error("no daemon of Slurm, such as sackd, listens at {}", join(paths, " or "));
  }

  void send(std::uint32_t call, const std::string& arguments) {
    // The length counts itself and the call's number, but not the version.
    const std::string message = in_network_order(sack_protocol_version) +
                                in_network_order(static_cast<std::uint32_t>(8 + arguments.size())) +
                                in_network_order(call) + arguments;
    for (std::string_view rest = message; !rest.empty();) {
      const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) throw Error("cannot write to {}: {}", path_, errno_text());
      rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
    }
  }

  // Nothing if the daemon has closed the connection.
  std::optional<std::string> receive(std::size_t size) {
    std::string bytes(size, '\0');
    for (std::size_t have = 0; have < size;) {
      const ssize_t got = ::recv(socket_.get(), bytes.data() + have, size - have, 0);
      if (got == 0 || (got < 0 && errno == ECONNRESET)) return std::nullopt;
      if (got < 0 && errno != EINTR) throw Error("{} does not answer: {}", path_, errno_text());
      have += static_cast<std::size_t>(std::max<ssize_t>(got, 0));
    }
    return bytes;
  }

  std::optional<std::uint32_t> receive_number() {
    const auto bytes = receive(4);
    if (!bytes) return std::nullopt;
    std::uint32_t number = 0;
    for (const char byte : *bytes) number = number << 8 | static_cast<unsigned char>(byte);
    return number;
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  Fd socket_;
  std::string path_;
};

}  // namespace

Sack::Sack(const std::string& cluster) {
  if (const auto chosen = environment("SLURM_SACK_SOCKET")) {
    paths_ = {*chosen};
    return;
  }
  if (!cluster.empty()) paths_.push_back(fmt::format("/run/slurm-{}/sack.socket", cluster));
  for (const char* daemon : {"slurm", "slurmctld", "slurmdbd"})
    paths_.push_back(fmt::format("/run/{}/sack.socket", daemon));
}

bool Sack::has_socket() const {
  return std::ranges::any_of(paths_,
                             [](const std::string& path) { return ::access(path.c_str(), F_OK) == 0; });
}

std::string Sack::create(std::string_view payload, std::optional<std::uint32_t> reader) const {
  SackConnection daemon(paths_);
  daemon.send(sack_create_call, in_network_order(reader.value_or(any_reader)) + with_length(payload));
  const std::uint32_t size = daemon.receive_number().value_or(0);
  std::string token = size <= longest_sack_token ? daemon.receive(size).value_or("") : "";
  if (token.ends_with('\0')) token.pop_back();
  if (token.empty()) throw Error("the daemon at {} gives no credential", daemon.path());
  return token;
}

bool Sack::verify(std::string_view token) const {
  SackConnection daemon(paths_);
  daemon.send(sack_verify_call, with_length(std::string(token) + '\0'));
  // To refuse, older daemons answer with an error's number, and newer ones close the connection.
  return daemon.receive_number() == 0U;
}

}  // namespace crossjack::slurm
