#include "programs/server/main/store_commands.h"

#include <csignal>

#include "base/error.h"
#include "base/os/files.h"
#include "base/os/log.h"
#include "base/os/terminal.h"
#include "store/sql/backup.h"
#include "store/sql/store.h"

namespace crossjack {
namespace {

// It names on stderr what the copy lacks.
std::string contents_of(const Copied& copied) {
  for (const std::string& row : copied.left_out) log("left out {}, as damaged", row);
  if (copied.loss) log_line(*copied.loss);
  const std::size_t damaged = copied.left_out.size();
  return fmt::format("{} job record{}{}", format_count(copied.runs), copied.runs == 1 ? "" : "s",
                     damaged == 0 ? ""
                                  : fmt::format(" and without {} damaged row{}", format_count(damaged),
                                                damaged == 1 ? "" : "s"));
}

}  // namespace

void backup_command(const std::string& file, const Settings& settings) {
  std::signal(SIGXFSZ, SIG_IGN);
  print(fmt::format("Saved the store, with {}, in {}.\n", contents_of(back_up(store_in(settings), file)),
                    file));
}

void restore_command(const std::string& file, const Settings& settings) {
  std::signal(SIGXFSZ, SIG_IGN);
  print(fmt::format("Restored the store, with {}.\n", contents_of(restore(file, store_in(settings)))));
}

void repair_command(const Settings& settings) {
  const StorePlace place = store_in(settings);
  if (!place.may_exist())
    throw Error("there is no database in {}; name its directory with --data, or restore a backup",
                place.directory);
  const std::vector<std::string> given_up = Store(place).integrity.repair();
  for (const std::string& what : given_up) print(fmt::format("Dropped {}.\n", what));
  print(given_up.empty() ? "The store is sound.\n" : "The rest of the store is sound.\n");
}

void migrate_command(const Settings& settings) {
  const StorePlace to = store_in(settings);
  const StorePlace from{to.directory};
  if (to.url.empty()) throw UsageError("name the PostgreSQL database, with --database or server.database");
  if (!from.may_exist())
    throw Error("there is no database in {}; name its directory with --data", from.directory);
  // What a running server stored from now on would be left behind.
  const Fd lock = lock_directory(from.directory);
  print(fmt::format("Copied the store, with {}, to PostgreSQL. {} is as it was.\n",
                    contents_of(migrate_store(from, to)), from.file()));
}

}  // namespace crossjack
