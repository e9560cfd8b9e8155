#include "collect/command/descriptors.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/os/dir.h"
#include "base/os/output_file.h"

namespace crossjack {

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR | O_CLOEXEC);  // It takes the lowest number.
}

void close_descriptor(int descriptor) {
  ::close(descriptor);
  if (descriptor <= STDERR_FILENO) reserve_standard_streams();
}

void close_descriptors_if(const std::function<bool(int)>& is_unwanted) {
  for (const int descriptor : open_descriptors())
    if (is_unwanted(descriptor)) close_descriptor(descriptor);
}

bool is_inherited_descriptor(int descriptor) { return ::fcntl(descriptor, F_GETFD) == 0; }

bool is_descriptor_of(int descriptor, const std::vector<std::string>& paths) {
  struct stat open {};
  return ::fstat(descriptor, &open) == 0 && std::ranges::any_of(paths, [&](const std::string& path) {
           struct stat named {};
           return ::stat(output_path(path).c_str(), &named) == 0 && named.st_dev == open.st_dev &&
                  named.st_ino == open.st_ino;
         });
}

bool has_posix_lock(int descriptor) {
  return Dir("/proc/self/fdinfo").read(fmt::format("{}", descriptor)).value_or("").find(" POSIX ") !=
         std::string_view::npos;
}

}  // namespace crossjack
