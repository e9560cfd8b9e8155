#include "base/os/secret_file.h"

#include <sys/stat.h>
#include "base/error.h"
#include "base/os/files.h"
#include "base/text.h"

namespace crossjack {

void refuse_if_all_can_read(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  if ((status.st_mode & (S_IROTH | S_IWOTH)) != 0)
    throw Error("{0} holds a secret, and anyone can {1} it; run `chmod o-rwx {0}`", path,
                (status.st_mode & S_IROTH) != 0 ? "read" : "change");
}

std::string read_secret_file(const std::string& path) {
  refuse_if_all_can_read(path);
  return read_file(path, 1 << 20);
}

std::string read_secret_line(const std::string& path) {
  const std::string content = read_secret_file(path);
  return std::string(trim(without_bom(content)));
}

}  // namespace crossjack
