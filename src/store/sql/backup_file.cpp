#include "store/sql/backup_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "base/codec/sha256.h"
#include "base/os/files.h"
#include "base/os/host.h"

namespace crossjack::sql {
namespace {

constexpr std::uint32_t backup_application_id = 0x436a426b;  // "CjBk"
constexpr std::string_view digest_label = "crossjack backup sha256 ";
constexpr std::size_t digest_line_bytes = digest_label.size() + 2 * Sha256::digest_bytes + 1;

// The database header is described in https://www.sqlite.org/fileformat.html.
constexpr std::string_view sqlite_magic = "SQLite format 3";
constexpr std::size_t sqlite_header_bytes = 100;

std::uint64_t header_number(std::string_view header, std::size_t offset, std::size_t bytes) {
  std::uint64_t number = 0;
  for (const char byte : header.substr(offset, bytes)) number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

std::uint64_t bytes_of_pages(std::string_view header) {
  const std::uint64_t page_size = header_number(header, 16, 2);
  return (page_size == 1 ? 65536 : page_size) * header_number(header, 28, 4);
}

std::string read_at(const Fd& file, const std::string& path, std::uint64_t offset, std::size_t most) {
  std::string bytes(most, '\0');
  const ssize_t got = ::pread(file.get(), bytes.data(), most, static_cast<off_t>(offset));
  if (got < 0) throw Error("cannot read {}: {}", path, errno_text());
  bytes.resize(static_cast<std::size_t>(got));
  return bytes;
}

std::string digest_line(const Fd& file, const std::string& path, std::uint64_t length) {
  Sha256 digest;
  for (std::uint64_t done = 0; done < length;) {
    const std::string part = read_at(file, path, done, std::min<std::uint64_t>(1 << 20, length - done));
    if (part.empty()) break;
    digest.add(part);
    done += part.size();
  }
  return fmt::format("{}{}\n", digest_label, to_hex(digest.finish()));
}

void require_length(const std::string& path, std::uint64_t found, std::uint64_t expected) {
  if (found < expected)
    throw Error("{} is cut short: it has {} of its {} bytes; copy it again, or take another backup", path,
                format_count(found), format_count(expected));
  if (found > expected)
    throw Error("{} has been altered: it has {} bytes, and was made with {}; take another backup", path,
                format_count(found), format_count(expected));
}

}  // namespace

void mark_as_backup(Connection& database) {
  database.run_script(fmt::format("PRAGMA application_id = {}", backup_application_id));
}

void append_digest(const std::string& file) {
  const Fd backup = open_file(file, O_RDWR | O_APPEND);
  write_all(backup, digest_line(backup, file, std::filesystem::file_size(file)), file);
  sync_path(file);
}

bool verify_backup_file(const std::string& file) {
  const Fd backup = open_file(file, O_RDONLY);
  const std::string header = read_at(backup, file, 0, sqlite_header_bytes);
  const auto size = static_cast<std::uint64_t>(::lseek(backup.get(), 0, SEEK_END));
  if (size == 0) throw Error("{} is empty: it has none of Crossjack's tables", file);
  const std::uint64_t pages = size - std::min<std::uint64_t>(size, digest_line_bytes);
  const std::string last_line = read_at(backup, file, pages, digest_line_bytes);
  if (last_line == digest_line(backup, file, last_line.starts_with(digest_label) ? pages : 0)) return true;
  if (!last_line.starts_with(digest_label)) {
    if (!sqlite_magic.starts_with(std::string_view(header).substr(0, sqlite_magic.size())))
      throw Error("{} is not a database, so it is no backup of Crossjack's", file);
    if (size < sqlite_header_bytes) throw Error("{} is cut short: it ends within its header", file);
    const bool had_digest = header_number(header, 68, 4) == backup_application_id;
    // A copy of a server's own file has its last pages in the log beside it.
    std::error_code no_log;
    if (!had_digest && std::filesystem::file_size(file + "-wal", no_log) > 0 && !no_log) return false;
    require_length(file, size, bytes_of_pages(header) + (had_digest ? digest_line_bytes : 0));
    if (!had_digest) return false;
  }
  throw Error("{} is damaged or has been altered: it does not match its checksum; take another backup", file);
}

}  // namespace crossjack::sql
