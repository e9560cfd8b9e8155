#pragma once

#include "base/os/host.h"
#include "store/sql/postgres.h"
#include "store/sql/sqlite.h"
#include "store/sql/store.h"
#include "support.h"

namespace crossjack::test {

// An empty database: SQLite's, or a new one beside that which CROSSJACK_TEST_POSTGRES names.
class TestDatabase {
 public:
  TestDatabase() {
    const char* const postgres = std::getenv("CROSSJACK_TEST_POSTGRES");
    if (postgres == nullptr) return;
    const std::string name = "test_" + random_hex(6);
    sql::connect_postgres(postgres)->run_script("CREATE DATABASE " + name);
    place_.url = std::string(postgres, std::string_view(postgres).rfind('/') + 1) + name;
  }

  [[nodiscard]] const StorePlace& place() const { return place_; }
  [[nodiscard]] std::unique_ptr<Store> open() const { return std::make_unique<Store>(place_); }
  // Past the store.
  [[nodiscard]] std::unique_ptr<sql::Connection> connect() const {
    return place_.url.empty() ? sql::connect_sqlite(place_.file()) : sql::connect_postgres(place_.url);
  }

 private:
  FakeTree directory_;
  StorePlace place_{directory_.path()};
};

}  // namespace crossjack::test
