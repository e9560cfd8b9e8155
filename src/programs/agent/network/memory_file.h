#pragma once

#include <string>

#include "base/os/fd.h"
#include "programs/agent/network/messages.h"

namespace crossjack::network {

// Gives a FileCopy a path in this process, for code that reads certificates and keys from files.
class MemoryFile {
 public:
  // Throws an Error.
  explicit MemoryFile(const FileCopy& copy);

  // Empty if the copy is of no file.
  [[nodiscard]] const std::string& path() const { return path_; }
  // An error's text, with the real file's name in place of the path.
  [[nodiscard]] std::string renamed_in(std::string text) const;

 private:
  std::string name_;
  Fd file_;
  std::string path_;
};

}  // namespace crossjack::network
