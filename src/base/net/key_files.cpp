#include "base/net/key_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/os/log.h"
#include "base/os/secret_file.h"

namespace crossjack {
namespace {

std::string read_secret(const std::string& path) {
  const auto advice = [&] {
    return fmt::format(
        "copy the server's key there. If the site has none yet, make a key with `(umask 077; head -c 32 /dev/urandom > {})`, and let the server's user read it",
        path);
  };
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 && errno == ENOENT)
    throw Error("the key file {} does not exist; {}", path, advice());
  std::string secret = read_file(path, 1 << 20);
  if (secret.size() < KeyFiles::shortest)
    throw Error("the key file {} has {} bytes and needs {}; {}", path, secret.size(), KeyFiles::shortest,
                advice());
  refuse_if_all_can_read(path);
  return secret;
}

}  // namespace

KeyFiles::KeyFiles(std::string path) : path_(std::move(path)), secrets_{read_secret(path_), {}, {}} {
  struct stat status {};
  is_regular_ = ::stat(path_.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

void KeyFiles::read_beside(const char* suffix, std::string& secret) const {
  const std::string path = path_ + suffix;
  struct stat own {};
  if (::lstat(path.c_str(), &own) != 0) {
    if (errno == ENOENT) secret.clear();
    return;
  }
  try {
    // In a directory such as /tmp, anyone could put a key of their own beside the site's.
    struct stat main {};
    if (own.st_uid != 0 && (::stat(path_.c_str(), &main) != 0 || own.st_uid != main.st_uid))
      throw Error("it belongs neither to root nor to the owner of {}", path_);
    secret = read_secret(path);
  } catch (const Error& error) {
    log_sparingly("cannot take a key from {}: {}", path, error.what());
  }
}

KeyFiles::Secrets KeyFiles::secrets(Seconds age) {
  const std::scoped_lock lock(mutex_);
  if (!is_regular_ || (read_at_ > 0 && uptime() - read_at_ < age)) return secrets_;
  read_at_ = uptime();
  // A key moves from file to file in this order, so one that moves meanwhile is still found.
  read_beside(".next", secrets_.next);
  try {
    if (const std::string before = std::exchange(secrets_.current, read_secret(path_));
        before != secrets_.current)
      log("now signing with the new key in {}", path_);
  } catch (const Error& error) {
    log_sparingly("{}. The key that it had stays in use", error.what());
  }
  read_beside(".old", secrets_.old);
  return secrets_;
}

}  // namespace crossjack
