#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>

namespace crossjack {

// PostgreSQL's database at the URL, or without one SQLite's in the directory.
struct StorePlace {
  std::string directory;
  std::string url;

  [[nodiscard]] std::string file() const { return directory + "/crossjack.db"; }
  [[nodiscard]] bool may_exist() const {
    return !url.empty() || ::access(file().c_str(), F_OK) == 0 || errno == EACCES;
  }
};

}  // namespace crossjack
