#include "schedulers/htcondor/node/starter.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/os/process_files.h"
#include "base/text.h"

namespace crossjack {
namespace {

std::set<std::string> socket_inodes_of(const Dir& process) {
  std::set<std::string> inodes;
  const Dir descriptors = process.subdirectory("fd");
  for (const Dir::Entry& entry : descriptors.entries()) {
    std::array<char, 64> target{};
    ::readlinkat(descriptors.descriptor(), entry.name.c_str(), target.data(), target.size() - 1);
    if (auto rest = after_prefix(target.data(), "socket:[")) inodes.emplace(take_until(*rest, ']'));
  }
  return inodes;
}

template <class Number>
Number from_hex(std::string_view text) {
  Number value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, 16);
  return value;
}

// The kernel prints an address as words of 32 bits, each in this machine's byte order.
std::string host_in(std::string_view hex) {
  constexpr std::size_t digits = 8;
  std::array<std::uint32_t, 4> words{};
  for (std::size_t i = 0; i < words.size() && i * digits < hex.size(); ++i)
    words[i] = from_hex<std::uint32_t>(hex.substr(i * digits, digits));
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(hex.size() == digits ? AF_INET : AF_INET6, words.data(), text.data(), text.size());
  return text.data();
}

// Reads the tables of our own network namespace, since that is where we would connect.
std::optional<std::string> listening_host(const Dir& proc, const std::set<std::string>& inodes,
                                          std::uint16_t port) {
  constexpr std::string_view listening = "0A";
  for (const char* name : {"self/net/tcp", "self/net/tcp6"})
    for (auto table = proc.file(name).read_list().value_or(""); !table.empty();) {
      const auto row = take_until(table, '\n');
      auto local = word_at(row, 1);
      const auto host = take_until(local, ':');
      if (word_at(row, 3) == listening && from_hex<std::uint16_t>(local) == port &&
          inodes.contains(std::string(word_at(row, 9))))
        return host_in(host);
    }
  return std::nullopt;
}

// A starter works in EXECUTE/dir_PID, or in `scratch` below it. `user` is entered only if the job does not
// own dir_PID, since otherwise the job could have put a link there.
Dir home_of(const Dir& process, pid_t pid) {
  const Dir working = process.subdirectory("cwd");
  for (const std::string top : {".", ".."}) {
    const auto sandbox = working.status(top);
    const auto execute = working.status(top + "/..");
    const auto named = working.status(fmt::format("{}/../dir_{}", top, pid));
    if (!sandbox || !execute || !named || named->st_ino != sandbox->st_ino) continue;
    return working.subdirectory(
        sandbox->st_uid == execute->st_uid && working.status(top + "/user") ? top + "/user" : top);
  }
  return {};
}

}  // namespace

std::optional<Supervisor> starter_at(const Dir& proc, pid_t pid) {
  const auto stat = read_process_stat(proc, pid);
  if (!stat || stat->name != "condor_starter" || stat->state == 'Z') return std::nullopt;
  const auto uid = read_real_uid(proc, pid);
  if (uid != 0U && uid != ::getuid()) return std::nullopt;
  return Supervisor{pid, stat->started_after_boot};
}

std::optional<ChirpAddress> parse_chirp_config(std::string_view text) {
  const auto port = to_number<std::uint16_t>(word_at(text, 1));
  const auto cookie = word_at(text, 2);
  if (!port || cookie.empty() ||
      !std::ranges::all_of(cookie, [](char c) { return is_letter(c) || is_digit(c); }))
    return std::nullopt;
  return ChirpAddress{std::string(word_at(text, 0)), *port, std::string(cookie)};
}

std::optional<std::string> read_sandbox_file(const Dir& directory, const std::string& path,
                                             std::size_t longest) {
  const Fd file(::openat(directory.descriptor(), path.c_str(),
                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat status {};
  // A second name could be that of someone else's file.
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
      static_cast<std::size_t>(status.st_size) > longest)
    return std::nullopt;
  std::string text(static_cast<std::size_t>(status.st_size), '\0');
  if (::read(file.get(), text.data(), text.size()) != status.st_size) return std::nullopt;
  return text;
}

std::optional<ChirpAddress> chirp_address_of(const Dir& proc, const Supervisor& starter) {
  constexpr std::size_t longest = 256;
  const Dir process = proc.subdirectory(std::to_string(starter.pid));
  if (starter_at(proc, starter.pid) != starter) return std::nullopt;
  const Dir place = home_of(process, starter.pid);
  auto address = parse_chirp_config(read_sandbox_file(place, ".chirp.config", longest).value_or(""));
  const auto host = address ? listening_host(proc, socket_inodes_of(process), address->port) : std::nullopt;
  if (!address || !host) return std::nullopt;
  address->host = *host;
  return address;
}

}  // namespace crossjack
