#include "base/os/host.h"

#include <pwd.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/hostlist.h"
#include "base/os/signals.h"

namespace crossjack {

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return std::string(short_host_name(name.data()));
}

std::string usual_socket_path() { return "/run/crossjack/" + host_name() + ".sock"; }

std::string path_beside_this_program(const std::string& name) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename(name);
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::string> user_name(std::uint32_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> storage;
  ::getpwuid_r(uid, &entry, storage.data(), storage.size(), &found);
  if (found == nullptr) return std::nullopt;
  return entry.pw_name;
}

std::string user_name_or_number(std::uint32_t uid) { return user_name(uid).value_or(std::to_string(uid)); }

std::optional<std::uint32_t> user_id(const std::string& name) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> storage;
  ::getpwnam_r(name.c_str(), &entry, storage.data(), storage.size(), &found);
  if (found == nullptr) return std::nullopt;
  return entry.pw_uid;
}

std::string to_hex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

std::string random_hex(std::size_t bytes) {
  std::string noise(bytes, '\0');
  if (::getrandom(noise.data(), bytes, 0) != static_cast<ssize_t>(bytes))
    throw Error("the kernel gave no random bytes: {}", errno_text());
  return to_hex(noise);
}

std::size_t raise_file_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit highest{limit.rlim_max, limit.rlim_max};
  return ::setrlimit(RLIMIT_NOFILE, &highest) == 0 ? limit.rlim_max : limit.rlim_cur;
}

Fd signal_descriptor(std::initializer_list<int> signals) {
  const sigset_t set = signal_set(signals);
  change_signal_mask(SIG_BLOCK, set);
  Fd descriptor(::signalfd(-1, &set, SFD_CLOEXEC));
  if (!descriptor) throw Error("cannot wait for signals: {}", errno_text());
  return descriptor;
}

}  // namespace crossjack
