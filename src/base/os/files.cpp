#include "base/os/files.h"

#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/units.h"

namespace crossjack {

Fd open_file(const std::string& path, int flags, int mode) {
  Fd file(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) throw Error("cannot {} {}: {}", (flags & O_CREAT) != 0 ? "write" : "read", path, errno_text());
  return file;
}

std::string read_file(const std::string& path, std::size_t max_bytes) {
  const Fd file = open_file(path, O_RDONLY);
  std::string content;
  std::array<char, 16384> chunk;
  while (const ssize_t got = ::read(file.get(), chunk.data(), chunk.size())) {
    if (got < 0) throw Error("cannot read {}: {}", path, errno_text());
    content.append(chunk.data(), static_cast<std::size_t>(got));
    if (content.size() > max_bytes)
      throw Error("cannot read {}: it is larger than {}", path, format_bytes(static_cast<Bytes>(max_bytes)));
  }
  return content;
}

void write_all(const Fd& file, std::string_view data, const std::string& path) {
  while (!data.empty()) {
    const ssize_t written = ::write(file.get(), data.data(), data.size());
    if (written < 0 && errno != EINTR) throw Error("cannot write {}: {}", path, errno_text());
    if (written > 0) data.remove_prefix(static_cast<std::size_t>(written));
  }
}

void replace_file(const std::string& path, std::string_view data) {
  const std::string draft = path + ".new";
  try {
    write_all(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC), data, path);
    if (::rename(draft.c_str(), path.c_str()) != 0) throw Error("cannot write {}: {}", path, errno_text());
  } catch (const Error&) {
    ::unlink(draft.c_str());
    throw;
  }
}

void sync_path(const std::string& path) {
  if (::fsync(open_file(path, O_RDONLY).get()) != 0) throw Error("cannot write {}: {}", path, errno_text());
}

void make_private_directory(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::create_directories(path, error)) fs::permissions(path, fs::perms::owner_all, error);
  if (error) throw Error("cannot make the directory {}: {}", path, error.message());
}

Fd lock_directory(const std::string& path) {
  Fd lock = open_file(path + "/lock", O_RDWR | O_CREAT);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0)
    throw Error("another process is using {}; stop it, or give this one a directory of its own", path);
  return lock;
}

}  // namespace crossjack
