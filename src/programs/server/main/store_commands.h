#pragma once

#include "base/config/settings.h"
#include "store/sql/place.h"

namespace crossjack {

inline StorePlace store_in(const Settings& settings) {
  return {settings.text("server.data"), settings.text("server.database")};
}

inline std::string carbon_archive_in(const Settings& settings) {
  return settings.text("server.data") + "/carbon.csv";
}

void backup_command(const std::string& file, const Settings& settings);
void restore_command(const std::string& file, const Settings& settings);
void repair_command(const Settings& settings);
// From SQLite in server.data to server.database.
void migrate_command(const Settings& settings);

}  // namespace crossjack
