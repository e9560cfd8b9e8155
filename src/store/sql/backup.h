#pragma once

#include <optional>
#include <vector>

#include "store/sql/place.h"

// Copies of a whole store, between any two engines. A backup is an SQLite database. If a call throws an
// Error, it has left nothing behind.

namespace crossjack {

struct Copied {
  std::size_t runs = 0;
  std::vector<std::string> left_out;  // The damaged rows.
  std::optional<std::string> loss;    // If the source was made in place of a store that had vanished.
};

// Of one moment, while servers go on writing. The file must be new.
Copied back_up(const StorePlace& from, const std::string& file);

// Into a database without tables. The file is only read, and an earlier release's is upgraded on the way.
// One that has been cut or altered is refused.
Copied restore(const std::string& file, const StorePlace& to);

// Like `restore`, but from a stopped server's own file.
Copied migrate_store(const StorePlace& from, const StorePlace& to);

}  // namespace crossjack
