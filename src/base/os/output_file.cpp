#include "base/os/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/os/files.h"

namespace crossjack {

void check_writable(const std::string& path) {
  if (path == "-") return;
  struct stat status {};
  const bool existed = ::stat(path.c_str(), &status) == 0;
  if (existed && S_ISFIFO(status.st_mode)) return;  // Opening and closing it would end its reader's input.
  open_file(path, O_WRONLY | O_CREAT, 0666);
  if (!existed) ::unlink(path.c_str());
}

// What a command wrote to a redirected stdout must survive `--json /dev/stdout`.
void write_output(const std::string& name, std::string_view text) {
  const std::string path = output_path(name);
  write_all(open_file(path, O_WRONLY | O_CREAT | (path.starts_with("/dev/") ? O_APPEND : O_TRUNC), 0666),
            text, path);
}

}  // namespace crossjack
