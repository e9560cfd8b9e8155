#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/units.h"

struct gzFile_s;

namespace crossjack {

// A file of any size, plain or gzipped, read from start to end. "-" is the standard input.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  // Empty at the end, and good until the next call. Throws an Error.
  std::string_view read();
  // How much has been read, from 0 to 1; unknown for a pipe.
  [[nodiscard]] Figure progress() const;
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  Bytes size_ = 0;
  std::string chunk_;
};

}  // namespace crossjack
