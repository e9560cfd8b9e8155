#include "programs/alerts/mail_log.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <sys/file.h>

#include <filesystem>
#include <thread>

#include "analysis/alerts/rule.h"
#include "base/calendar_time.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/text.h"
#include "programs/alerts/compat/violation_file.h"

namespace crossjack::alerts {
namespace {

constexpr Seconds longest_wait_for_lock = 10 * minute;
constexpr std::size_t largest_violation_file = 64 << 20;

// A file that cannot even be looked for must not pass for one that is not there.
std::string content_if_any(const std::string& path) {
  return ::access(path.c_str(), F_OK) != 0 && errno == ENOENT ? "" : read_file(path, largest_violation_file);
}

}  // namespace

Topic topic_of(const Entry& entry, const std::string& user) {
  return {std::string(entry.rule->folder), user, entry.cluster, entry.partitions_key()};
}

void append_durably(const std::string& path, std::string_view text) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_APPEND, 0666), text, path);
  sync_path(path);
  sync_path(std::filesystem::path(path).parent_path());
}

std::string MailLog::place_in(std::string_view folder, std::string_view name) const {
  const std::string path = fmt::format("{}/{}", directory_, folder);
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw Error("cannot make the directory {}: {}", path, error.message());
  return fmt::format("{}/{}", path, name);
}

Fd MailLog::lock(std::string_view folder) const {
  const std::string path = place_in(folder, ".lock");
  Fd lock = open_file(path, O_RDWR | O_CREAT, 0666);
  for (const Seconds deadline = uptime() + longest_wait_for_lock;
       ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0;) {
    if (errno != EWOULDBLOCK) throw Error("cannot lock {}: {}", path, errno_text());
    if (uptime() > deadline)
      throw Error("another run has held {} for {}", path, format_duration(longest_wait_for_lock));
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return lock;
}

std::string MailLog::file_of(const Topic& topic) const {
  const std::string& name = topic.user;
  if (name.empty() || name.starts_with('.') || name.find('/') != std::string::npos || printable(name) != name)
    throw Error("'{}' cannot name a violation file", name.substr(0, 60));
  return fmt::format("{}/{}/{}.csv", directory_, topic.folder, name);
}

std::string MailLog::mark_of(const Topic& topic) const {
  const std::string scope = fmt::format("{} {}", topic.cluster, topic.partitions);
  return fmt::format("{}/{}/.{}.{:08x}.unconfirmed", directory_, topic.folder, topic.user,
                     libdeflate_crc32(0, scope.data(), scope.size()));
}

MailHistory MailLog::history(const Topic& topic) const {
  if (directory_.empty()) return {};
  const std::string path = file_of(topic);
  MailHistory history{ViolationFile(content_if_any(path), path).times_sent(topic.cluster, topic.partitions)};
  const Timestamp mark = to_number<double>(trim(content_if_any(mark_of(topic)))).value_or(0);
  if (mark > history.last_sent()) history.unconfirmed = mark;
  return history;
}

std::vector<std::string> MailLog::users_in(std::string_view folder) const {
  std::vector<std::string> users;
  const std::string path = fmt::format("{}/{}", directory_, folder);
  if (directory_.empty() || !std::filesystem::exists(path)) return users;
  for (const auto& file : std::filesystem::directory_iterator(path))
    if (file.path().extension() == ".csv" && !file.path().stem().string().starts_with('.'))
      users.push_back(file.path().stem());
  std::ranges::sort(users);
  return users;
}

void MailLog::begin(const Topic& topic, Timestamp now) const {
  const std::string folder = place_in(topic.folder, "");
  // A mail that could not be logged would be sent again.
  if (const std::string path = file_of(topic); ::access(path.c_str(), W_OK) != 0 && errno != ENOENT)
    throw Error("cannot write {}: {}", path, errno_text());
  replace_file(mark_of(topic), fmt::format("{:.0f}\n", std::floor(now)));
  sync_path(mark_of(topic));
  sync_path(folder);
}

void MailLog::abandon(const Topic& topic) const { ::unlink(mark_of(topic).c_str()); }

void MailLog::confirm(const Topic& topic, const std::vector<Row>& rows, Timestamp now) const {
  const std::string sent = fmt::format("{:%m/%d/%Y %H:%M:%S}", local_calendar(now));
  std::vector<Row> whole;
  for (const Row& own : rows) {
    Row& row = whole.emplace_back(Row{{"", "User", topic.user},
                                      {"", "Cluster", topic.cluster},
                                      {"", "Alert-Partitions", topic.partitions}});
    row.insert(row.end(), own.begin(), own.end());
    row.push_back({"", "Email-Sent", sent});
  }
  const std::string path = file_of(topic);
  append_durably(path, ViolationFile(content_if_any(path), path).addition(whole));
  abandon(topic);
}

}  // namespace crossjack::alerts
