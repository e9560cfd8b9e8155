#include "base/codec/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/error.h"
#include "base/os/files.h"

namespace crossjack {
namespace {

// By its mark, or by a NUL beside each of its first letters.
bool is_utf_16(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) return true;
  return text.size() >= 4 && (text[0] == 0) == (text[2] == 0) && (text[1] == 0) == (text[3] == 0) &&
         (text[0] == 0) != (text[1] == 0);
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "the standard input" : path), file_(nullptr, gzclose), chunk_(1 << 18, '\0') {
  const Fd file = path == "-" ? Fd(::dup(STDIN_FILENO)) : open_file(path, O_RDONLY);
  struct stat status {};
  if (::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode))
    size_ = static_cast<Bytes>(status.st_size);
  file_.reset(gzdopen(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0), "rb"));
  if (!file_) throw Error("cannot read {}: {}", name_, errno_text());
}

std::string_view InputFile::read() {
  const int got = gzread(file_.get(), chunk_.data(), static_cast<unsigned>(chunk_.size()));
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (got <= 0 && error != Z_OK)
    throw Error("cannot read {}: {}", name_,
                error == Z_ERRNO ? errno_text() : "its compressed data is damaged or cut short");
  // Records shrink to a hundredth at best, and gzip's limit is a thousandth.
  constexpr Bytes always_allowed = 32 * mebibyte;
  constexpr double most_growth = 300;
  if (const auto unpacked = static_cast<Bytes>(gztell(file_.get()));
      unpacked > always_allowed && size_ > 0 &&
      unpacked > most_growth * static_cast<Bytes>(gzoffset(file_.get())))
    throw Error(
        "cannot read {}: it unpacks to more than {} times its size; if that is right, unpack it first", name_,
        most_growth);
  const std::string_view text(chunk_.data(), static_cast<std::size_t>(got));
  if (gztell(file_.get()) == got && is_utf_16(text))
    throw Error("{} is in UTF-16; save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`", name_);
  return text;
}

Figure InputFile::progress() const { return ratio(static_cast<Bytes>(gzoffset(file_.get())), size_); }

}  // namespace crossjack
