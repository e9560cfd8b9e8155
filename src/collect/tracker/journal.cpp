#include "collect/tracker/journal.h"

#include <endian.h>
#include <fcntl.h>

#include <cstring>
#include <map>

#include "base/error.h"
#include "base/os/files.h"
#include "base/os/log.h"
#include "model/wire/usage_codec.h"

namespace crossjack {
namespace {

constexpr std::size_t longest_record = 64 << 20;

// A record is a message after its length, in four little-endian bytes.
std::string record_of(const wire::Message& message) {
  const std::string bytes = wire::encode_message(message);
  const std::uint32_t length = htole32(static_cast<std::uint32_t>(bytes.size()));
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + bytes;
}

std::optional<std::string> next_record(const Fd& file) {
  std::uint32_t length = 0;
  const ssize_t got = ::read(file.get(), &length, sizeof length);
  if (got == 0) return std::nullopt;
  length = le32toh(length);
  if (got != sizeof length || length == 0 || length > longest_record)
    throw Error("a record has no proper length");
  std::string bytes(length, '\0');
  if (::read(file.get(), bytes.data(), length) != static_cast<ssize_t>(length))
    throw Error("the last record is cut short");
  return bytes;
}

void replay(const wire::Message& message, std::map<UsageKey, NodeUsage>& running,
            const std::function<void(NodeUsage)>& on_finished) {
  for (const std::string& bytes : message.copies) {
    NodeUsage usage = wire::decode_copy(bytes);
    running[usage.key] = std::move(usage);
  }
  for (const std::string& bytes : message.summaries) {
    NodeUsage usage = wire::decode_summary(bytes);
    NodeUsage& known = running[usage.key];
    usage.timelines = std::move(known.timelines);
    extend(usage.timelines, known, usage);
    known = std::move(usage);
    if (known.ended_at && on_finished) on_finished(known);
  }
  std::erase_if(running, [](const auto& entry) { return entry.second.ended_at.has_value(); });
}

}  // namespace

Journal::State Journal::load(const std::function<void(NodeUsage)>& on_finished) const {
  State state;
  if (::access(path_.c_str(), F_OK) != 0) return state;
  const Fd file = open_file(path_, O_RDONLY);
  std::map<UsageKey, NodeUsage> running;
  try {
    while (const auto record = next_record(file)) {
      wire::Message message = wire::decode_message(*record);
      replay(message, running, on_finished);
      state.status = std::move(message.status);
    }
  } catch (const wire::LaterFormat& error) {
    throw Error("cannot use {}: {}", path_, error.what());
  } catch (const Error& error) {
    log("{} is damaged ({}); going on from the part before that", path_, error.what());
  }
  for (auto& [key, usage] : running) state.running.push_back(std::move(usage));
  return state;
}

void Journal::fall_behind(const Error& error) {
  file_ = Fd();
  is_behind_ = true;
  log_sparingly("{}; a restart of the agent would now lose timelines", error.what());
}

void Journal::keep_finished(std::string brief_snapshot) {
  constexpr std::size_t most_kept = 16;
  finished_.push_back(std::move(brief_snapshot));
  if (finished_.size() > most_kept) finished_.pop_front();
}

void Journal::start_over(const wire::Message& checkpoint) {
  try {
    std::string records = record_of(checkpoint);
    if (!finished_.empty())
      records += record_of({.status = checkpoint.status, .summaries = {finished_.begin(), finished_.end()}});
    replace_file(path_, records);
    file_ = open_file(path_, O_WRONLY | O_APPEND);
    is_behind_ = false;
  } catch (const Error& error) {
    fall_behind(error);
  }
}

void Journal::append(const wire::Message& message) {
  if (!file_) return;
  try {
    write_all(file_, record_of(message), path_);
  } catch (const Error& error) {
    fall_behind(error);
  }
}

}  // namespace crossjack
