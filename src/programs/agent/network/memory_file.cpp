#include "programs/agent/network/memory_file.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/os/files.h"

namespace crossjack::network {

MemoryFile::MemoryFile(const FileCopy& copy) : name_(copy.name) {
  if (name_.empty()) return;
  file_ = Fd(::memfd_create("copy", MFD_CLOEXEC));
  if (!file_ || ::fchmod(file_.get(), 0600) != 0)
    throw Error("cannot keep a copy of {}: {}", name_, errno_text());
  write_all(file_, copy.content, name_);
  path_ = fmt::format("/proc/self/fd/{}", file_.get());
}

std::string MemoryFile::renamed_in(std::string text) const {
  const std::size_t at = text.find("'" + path_ + "'");
  return at == std::string::npos ? text : text.replace(at + 1, path_.size(), name_);
}

}  // namespace crossjack::network
