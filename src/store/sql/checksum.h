#pragma once

#include "store/sql/sql.h"

// Checksums of rows. Neither engine has any by default, and a flipped bit can leave a record readable.

namespace crossjack::sql {

// A CRC-32 of values, which is the same when either engine has stored them and given them back.
std::uint32_t checksum_of(const std::vector<Value>& values);

// A Protocol Buffers message with a checksum in front, as a field that its schema does not have. The
// checksum also covers `columns`.
std::string with_checksum(std::string_view message, std::vector<Value> columns = {});

struct StoredMessage {
  std::string_view message;
  bool has_checksum = true;  // Release 0.1.0 wrote none.
};

// Nothing if it is damaged.
std::optional<StoredMessage> verified(std::string_view stored, std::vector<Value> columns = {});

}  // namespace crossjack::sql
