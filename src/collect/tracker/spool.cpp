#include "collect/tracker/spool.h"

#include <algorithm>

#include "base/os/clock.h"
#include "base/os/dir.h"
#include "base/os/files.h"
#include "base/os/log.h"
#include "base/text.h"
#include "model/wire/message.h"
#include "model/wire/usage_codec.h"

namespace crossjack {

Spool::Spool(std::string directory, std::size_t max_bytes)
    : directory_(std::move(directory)), max_bytes_(max_bytes) {
  make_private_directory(directory_);
  const Dir files(directory_);
  for (const auto& file : files.entries()) {
    std::string_view suffix = file.name;
    const auto number = to_number<std::uint64_t>(take_until(suffix, '.'));
    const auto status = files.status(file.name);
    if (!number || !status) continue;
    next_number_ = std::max(next_number_, *number + 1);
    // The agent died while it wrote this, so the journal still has the job.
    if (suffix == "usage.new") ::unlink(fmt::format("{}/{}", directory_, file.name).c_str());
    if (suffix != "usage") continue;
    entries_.push_back({*number, room_in_spool(static_cast<std::size_t>(status->st_size), max_bytes_), {}});
    bytes_ += entries_.back().bytes;
  }
  std::ranges::sort(entries_, {}, &Entry::number);
}

Spool::~Spool() {
  save();
  const auto lost =
      std::ranges::count_if(entries_, [](const Entry& entry) { return !entry.unwritten.empty(); });
  if (lost > 0) log("dropping {} finished jobs, which neither the disk nor the server would take", lost);
}

std::string Spool::path_of(std::uint64_t number) const {
  return fmt::format("{}/{:012}.usage", directory_, number);
}

std::string Spool::half_full_warning() const {
  return fmt::format(
      "the spool {} is over half full, and at {} its oldest jobs will be dropped; let the agent reach a server that can store them",
      directory_, format_bytes(static_cast<Bytes>(max_bytes_)));
}

void Spool::add(const NodeUsage& usage) {
  std::string content = wire::encode_message({.copies = {wire::encode_copy(usage)}});
  const std::scoped_lock lock(mutex_);
  Entry entry{next_number_++, room_in_spool(content.size(), max_bytes_), {}};
  try {
    replace_file(path_of(entry.number), content);
  } catch (const Error& error) {
    if (!std::exchange(has_unwritten_, true))
      log("{}; finished jobs are kept in memory until the disk or the server takes them", error.what());
    entry.unwritten = std::move(content);
  }
  bytes_ += entry.bytes;
  entries_.push_back(std::move(entry));
  if (is_spool_filling(bytes_, max_bytes_)) log_line_sparingly(half_full_warning());
  while (bytes_ > max_bytes_) {
    log("the spool is full: dropping {}, which the server never got", path_of(entries_.front().number));
    drop_oldest();
    ++dropped_;
    dropped_at_ = uptime();
  }
}

void Spool::save() {
  const std::scoped_lock lock(mutex_);
  if (!has_unwritten_) return;
  for (Entry& entry : entries_) {
    if (entry.unwritten.empty()) continue;
    try {
      replace_file(path_of(entry.number), entry.unwritten);
    } catch (const Error&) {
      return;  // It was logged when the disk first refused.
    }
    std::string().swap(entry.unwritten);
    synced_until_ = std::min(synced_until_, entry.number - 1);
  }
  has_unwritten_ = false;
}

Spool::State Spool::state() {
  const std::scoped_lock lock(mutex_);
  State state{entries_.size(), static_cast<double>(bytes_) / static_cast<double>(max_bytes_), dropped_, {}};
  if (is_spool_filling(bytes_, max_bytes_)) state.warnings.push_back(half_full_warning());
  // The warning stays for a day, since the server can get it only after the outage.
  if (dropped_ > 0 && uptime() < dropped_at_ + day)
    state.warnings.emplace_back(
        "a full spool has dropped finished jobs within the last day; their reports rest on the scheduler's figures, and the agent's log says how many they were");
  return state;
}

void Spool::forget(std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  const auto entry = std::ranges::find(entries_, number, &Entry::number);
  if (entry == entries_.end()) return;
  bytes_ -= entry->bytes;
  entries_.erase(entry);
}

void Spool::drop_oldest() {
  ::unlink(path_of(entries_.front().number).c_str());
  bytes_ -= entries_.front().bytes;
  entries_.pop_front();
}

std::optional<std::string> Spool::content_of(const Entry& entry) {
  constexpr int most_tries = 5;
  if (!entry.unwritten.empty()) return entry.unwritten;
  const std::string path = path_of(entry.number);
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  try {
    return read_file(path, max_bytes_);
  } catch (const Error& error) {
    // The cause may pass. If it does not, the file must not hold up all others.
    failed_reads_ = std::exchange(unreadable_, entry.number) == entry.number ? failed_reads_ + 1 : 1;
    if (failed_reads_ < most_tries) throw;
    log("{}; that job is left until the agent's next start", error.what());
  }
  forget(entry.number);
  return std::nullopt;
}

std::optional<std::string> Spool::snapshot_in(const Entry& entry) {
  const std::string path = path_of(entry.number);
  const auto content = content_of(entry);
  if (!content) return std::nullopt;
  try {
    wire::Message message = wire::decode_message(*content);
    if (message.copies.size() != 1) throw Error("it holds no job");
    wire::decode_copy(message.copies.front());
    return std::move(message.copies.front());
  } catch (const wire::LaterFormat& error) {
    log("cannot send {} ({}); it is left for that release", path, error.what());
  } catch (const Error& error) {
    log("cannot send {} ({}); it is kept as {}.bad", path, error.what(), path);
    ::rename(path.c_str(), (path + ".bad").c_str());
  }
  forget(entry.number);
  return std::nullopt;
}

Spool::Batch Spool::peek(std::size_t bytes) {
  Batch batch;
  std::vector<Entry> chosen;
  {
    const std::scoped_lock lock(mutex_);
    std::size_t size = 0;
    for (const Entry& entry : entries_) {
      if (size >= bytes) break;
      chosen.push_back(entry);
      size += entry.bytes;
    }
    batch.is_all = chosen.size() == entries_.size();
  }
  for (const Entry& entry : chosen) {
    if (auto snapshot = snapshot_in(entry)) batch.snapshots.push_back(std::move(*snapshot));
    batch.last = entry.number;
  }
  return batch;
}

void Spool::remove(const Batch& delivered) {
  const std::scoped_lock lock(mutex_);
  while (!entries_.empty() && entries_.front().number <= delivered.last) drop_oldest();
}

void Spool::sync() {
  std::vector<std::string> paths;
  {
    const std::scoped_lock lock(mutex_);
    for (const Entry& entry : entries_)
      if (entry.number > synced_until_ && entry.unwritten.empty()) paths.push_back(path_of(entry.number));
    synced_until_ = next_number_ - 1;
  }
  if (!paths.empty()) paths.push_back(directory_);
  for (const std::string& path : paths) {
    try {
      sync_path(path);
    } catch (const Error& error) {
      log_sparingly("{}", error.what());
    }
  }
}

}  // namespace crossjack
