#include "programs/alerts/result_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/host.h"
#include "programs/alerts/durable_file.h"

namespace crossjack::alerts {
namespace {

// It names users, so it is only for the owner and the server's group.
constexpr int result_mode = 0640;

// The owner of any directory on the way could put a link there, and so choose where root writes.
void refuse_others_directories(const std::string& path) {
  if (::geteuid() != 0) return;
  for (auto folder = std::filesystem::absolute(path); folder.has_relative_path();) {
    folder = folder.parent_path();
    if (struct stat status{}; ::stat(folder.c_str(), &status) == 0 && status.st_uid != 0)
      throw UsageError(
          "--output: root does not write below {}, which belongs to {}; name a directory of root's, or run this as that user",
          folder.string(), user_name_or_number(status.st_uid));
  }
}

std::vector<std::string> first_lines(std::vector<std::string> lines) {
  constexpr std::size_t most = 20;
  constexpr std::size_t longest = 2000;
  if (const std::size_t all = lines.size(); all > most) {
    lines.resize(most);
    lines.push_back(fmt::format("and {} more", all - most));
  }
  for (std::string& line : lines) line.resize(std::min(line.size(), longest));
  return lines;
}

}  // namespace

ResultFile::ResultFile(std::string path) : path_(std::move(path)), run_{.start_time = wall_time()} {
  refuse_others_directories(path_);
  // The rename would replace a device or a pipe, such as /dev/stdout.
  if (struct stat status{}; ::lstat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    throw UsageError("--output: {} is not a plain file; to print the result, give --json", path_);
  write_status();
}

void ResultFile::write_status() const {
  replace_durably(views::alerts_status_path(path_), views::alerts_status_json(run_), result_mode);
}

void ResultFile::finish(const std::optional<std::string>& json, std::vector<std::string> problems,
                        std::vector<std::string> notes) {
  if (json) replace_durably(path_, *json, result_mode);
  run_ = {run_.start_time, wall_time(), json.has_value(), first_lines(std::move(problems)),
          first_lines(std::move(notes))};
  write_status();
}

}  // namespace crossjack::alerts
