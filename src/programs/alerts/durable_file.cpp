#include "programs/alerts/durable_file.h"

#include <fcntl.h>

#include <filesystem>

#include "base/error.h"
#include "base/os/files.h"
#include "base/os/host.h"

namespace crossjack::alerts {

void replace_durably(const std::string& path, std::string_view content, int mode) {
  const std::string draft = fmt::format("{}.{}.draft", path, random_hex(6));
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) throw Error("cannot write {}: {}", path, errno_text());
  try {
    write_all(file, content, path);
    if (::fsync(file.get()) != 0 || ::rename(draft.c_str(), path.c_str()) != 0)
      throw Error("cannot write {}: {}", path, errno_text());
  } catch (const Error&) {
    ::unlink(draft.c_str());
    throw;
  }
  sync_path(std::filesystem::absolute(path).parent_path());
}

}  // namespace crossjack::alerts
