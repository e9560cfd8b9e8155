#include "store/sql/checksum.h"

#include <zlib.h>

#include <bit>
#include <cmath>

namespace crossjack::sql {
namespace {

// Field 2047, of 32 bits. A message without a checksum begins with field 1, whose tag differs in seven bits.
constexpr std::string_view checksum_tag = "\xfd\x7f";
constexpr char first_field_tag = '\x0a';
constexpr std::size_t checksum_field_bytes = checksum_tag.size() + 4;

void append_little_endian(std::string& to, std::uint64_t number, int bytes) {
  for (int i = 0; i < bytes; ++i) to += static_cast<char>(number >> (8 * i));
}

std::string checksum_field(std::string_view message, std::vector<Value> columns) {
  columns.emplace_back(message);
  std::string field(checksum_tag);
  append_little_endian(field, checksum_of(columns), 4);
  return field;
}

}  // namespace

std::uint32_t checksum_of(const std::vector<Value>& values) {
  thread_local std::string bytes;
  bytes.clear();
  for (const Value& value : values) {
    const auto* real = std::get_if<double>(&value);
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      append_little_endian(bytes, text->size(), 4);
      bytes += *text;
    } else if (const auto* whole = std::get_if<std::int64_t>(&value)) {
      append_little_endian(bytes, static_cast<std::uint64_t>(*whole), 8);
    } else if (real != nullptr && !std::isnan(*real)) {  // SQLite turns NaN into NULL, and -0 into 0.
      append_little_endian(bytes, *real == 0 ? 0 : std::bit_cast<std::uint64_t>(*real), 8);
    } else {
      bytes += '\xff';
    }
  }
  return static_cast<std::uint32_t>(::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string with_checksum(std::string_view message, std::vector<Value> columns) {
  return checksum_field(message, std::move(columns)).append(message);
}

std::optional<StoredMessage> verified(std::string_view stored, std::vector<Value> columns) {
  if (stored.starts_with(first_field_tag)) return StoredMessage{stored, false};
  if (stored.size() < checksum_field_bytes) return std::nullopt;
  const std::string_view message = stored.substr(checksum_field_bytes);
  if (!stored.starts_with(checksum_field(message, std::move(columns)))) return std::nullopt;
  return StoredMessage{message};
}

}  // namespace crossjack::sql
