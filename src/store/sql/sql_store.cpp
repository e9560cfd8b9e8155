#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "model/wire/usage_codec.h"
#include "store/sql/check.h"
#include "store/sql/database.h"
#include "store/sql/exports.h"
#include "store/sql/facts.h"
#include "store/sql/listing_index.h"
#include "store/sql/listings.h"
#include "store/sql/peer_samples.h"
#include "store/sql/runs.h"
#include "store/sql/schema.h"
#include "store/sql/session_tokens.h"
#include "store/sql/store.h"
#include "store/sql/totals.h"
#include "store/sql/usages.h"

namespace crossjack {
namespace {

using sql::Connection;
using sql::Transaction;

// Gives each call a connection and a kind of transaction. What is not durable can be had again, from the
// scheduler or from the agents, and is spared the wait for the disk.
class SqlStore final : public Store {
 public:
  SqlStore(const StorePlace& place, StoreUse use) : database_(place, use) {}

  void put_runs(std::span<const Run> runs) override {
    write_in_turns(runs, [](Connection& to, auto some) { sql::put_runs(to, some); });
  }
  std::size_t add_runs(std::span<const Run> runs) override {
    std::size_t added = 0;
    write_in_turns(runs, [&](Connection& to, auto some) { added += sql::add_runs(to, some); });
    if (added > 0) database_.note_filled();
    return added;
  }
  void remove_runs(std::span<const Run> runs) override {
    write_in_turns(runs, [](Connection& to, auto some) { sql::remove_runs(to, some); });
  }
  std::vector<Run> runs_named(const std::string& name) override {
    return sql::runs_where(
        *reader(),
        "raw_id = ?1 OR (group_id = ?1 AND group_id != raw_id) OR sluid = ?1 OR original_sluid = ?1", {name});
  }
  std::vector<Run> running_runs() override { return sql::runs_where(*reader(), sql::is_running); }
  std::set<std::string> running_raw_ids() override { return sql::raw_ids_where(*reader(), sql::is_running); }
  std::vector<Run> waiting_runs() override {
    return sql::runs_where(*reader(), "started_at IS NULL AND ended_at IS NULL");
  }
  std::vector<Run> runs_of(const std::string& cluster, const std::string& raw_id) override {
    return sql::runs_where(*reader(), "raw_id = ? AND cluster = ? ORDER BY submitted_at", {raw_id, cluster});
  }
  std::vector<Run> list_runs(const RunFilter& filter) override { return sql::list_runs(*reader(), filter); }

  std::vector<ChangedRun> changed_runs(Span ended, std::size_t limit) override {
    return sql::changed_runs(*reader(), ended, limit);
  }
  void put_facts(std::span<const ChangedRun> runs) override {
    write_in_turns(runs, [](Connection& to, auto some) {
      for (const ChangedRun& changed : some) sql::put_facts(to, changed);
    });
  }
  std::optional<Timestamp> each_facts(Span period, std::size_t limit,
                                      const std::function<void(std::string_view)>& visit) override {
    const auto from = reader();
    std::optional<Timestamp> next;
    from->transaction(Transaction::snapshot, [&] { next = sql::each_facts(*from, period, limit, visit); });
    return next;
  }

  std::vector<Unlisted> unlisted(Timestamp now, std::size_t limit) override {
    return sql::unlisted(*reader(), now, limit);
  }
  // Servers outlive a crash of PostgreSQL, and their indexes must not keep what it has lost.
  void put_listings(std::span<const Unlisted> jobs) override {
    // A job takes several round trips to the database, and agents' reports wait for the write.
    constexpr Seconds longest_write = 1;
    while (true) {
      std::span<const Unlisted> rest;
      database_.write([&](Connection& to) { rest = sql::put_listings(to, jobs, longest_write); },
                      is_shared() ? Transaction::durable_write : Transaction::write);
      if (rest.empty()) return;
      jobs = rest;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));  // The others' turn.
    }
  }
  void unlist_all() override {
    database_.write_at_length(sql::unlist_all);
    database_.write_at_length(sql::note_change_of_rules);
  }
  ListingPage listings(const ListingQuery& query) override {
    const auto from = reader();
    const std::scoped_lock lock(index_mutex_);
    index_.catch_up(*from);
    return index_.find(*from, query);
  }
  void follow_listings() override {
    if (const std::unique_lock lock(index_mutex_, std::try_to_lock); lock && index_.is_in_use())
      index_.catch_up(*reader());
  }
  Overview overview(const JobScope& scope, Span period, Level groups) override {
    return sql::overview(*reader(), scope, period, groups);
  }

  void put_session_token(const SessionToken& session_token, Timestamp now) override {
    database_.write([&](Connection& to) { sql::put_session_token(to, session_token, now); });
  }
  std::optional<SessionToken> session_token(const std::string& digest) override {
    return sql::session_token_with(*reader(), digest);
  }
  std::optional<SessionToken> take_session_token(const std::string& digest) override {
    std::optional<SessionToken> taken;
    // Anyone can ask with a made-up one, which must not take a turn from the agents.
    if (session_token(digest))
      database_.write([&](Connection& to) { taken = sql::take_session_token(to, digest); },
                      Transaction::durable_write);
    return taken;
  }

  void put_usages(std::span<const NodeUsage> usages) override {
    std::vector<std::string> copies;
    std::ranges::transform(usages, std::back_inserter(copies), wire::encode_copy);
    const bool durable =
        std::ranges::any_of(usages, [](const NodeUsage& usage) { return usage.ended_at.has_value(); });
    const auto put_all = [&](Connection& to) {
      for (std::size_t i = 0; i < usages.size(); ++i) sql::put_usage(to, usages[i], copies[i]);
    };
    database_.write(put_all, durable ? Transaction::durable_write : Transaction::write);
  }
  std::optional<NodeUsage> usage(const UsageKey& key) override { return sql::usage_with(*reader(), key); }
  std::vector<NodeUsage> usages_named(const std::string& name) override {
    return sql::usages_named(*reader(), name);
  }
  std::vector<MeasuredJob> unrecorded_jobs(Timestamp since) override {
    return sql::unrecorded_jobs(*reader(), since);
  }
  std::size_t drop_timelines(Timestamp before, std::span<const Metric> kept, std::size_t limit) override {
    std::size_t done = 0;
    database_.write([&](Connection& to) { done = sql::drop_timelines(to, before, kept, limit); });
    return done;
  }

  void put_watches(std::span<const WatchRecord> watches) override {
    database_.write([&](Connection& to) { sql::put_watches(to, watches); });
  }
  std::vector<WatchRecord> watches(const std::string& node, Span during) override {
    return sql::watches(*reader(), node, during);
  }

  void open_export(const std::string& destination, const std::string& selection) override {
    if (sql::selection_for(*reader(), destination) != selection)
      database_.write_at_length([&](Connection& to) { sql::open_export(to, destination, selection); });
  }
  std::vector<ExportItem> due_exports(const std::string& destination, std::int64_t after, Timestamp ended_by,
                                      std::size_t limit) override {
    return sql::due_exports(*reader(), destination, after, ended_by, limit);
  }
  void put_exports(std::span<ExportItem> items) override {
    const auto put_all = [&](Connection& to) {
      for (ExportItem& item : items) sql::put_export(to, item);
    };
    database_.write(put_all, Transaction::durable_write);
  }
  std::size_t count_exports(const std::string& destination, ExportState state) override {
    return sql::count_exports(*reader(), destination, state);
  }
  void reopen_exports(const std::string& destination, ExportState state) override {
    database_.write_at_length([&](Connection& to) { sql::reopen_exports(to, destination, state); });
  }

  void put_cursor(const std::string& name, Timestamp position) override {
    database_.write([&](Connection& to) {
      to.query("INSERT INTO cursors VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET position = ?2",
               {name, position});
    });
  }
  std::optional<Timestamp> cursor(const std::string& name) override {
    std::optional<Timestamp> position;
    reader()->query("SELECT position FROM cursors WHERE name = ?", {name},
                    [&](const sql::Row& row) { position = row.number(0); });
    return position;
  }

  std::optional<std::string> damage() override { return database_.damage().message(); }
  [[nodiscard]] bool has_vanished() const override { return database_.damage().is_lost(); }
  std::vector<Run> damaged_runs() override { return sql::damaged_runs(database_.damage()); }
  bool has_damaged_usage(const std::string& name) override {
    return database_.damage().has_usage_named(name);
  }
  void check(const std::stop_token& stop) override {
    const auto from = database_.connect_patiently();
    from->heed(stop);
    from->check_structure();
    sql::check_rows(*from);
    database_.damage().set_corruption("");
  }
  void recheck() override {
    database_.check_presence();
    if (!database_.damage().rows().empty()) sql::recheck_rows(*reader());
  }
  void mend_derived() override {
    if (sql::has_derived_damage(database_.damage())) database_.write_at_length(sql::mend_derived_rows);
  }
  std::vector<std::string> repair() override {
    check({});
    sql::recheck_rows(*reader());
    std::vector<std::string> given_up;
    if (sql::loss_in(*reader())) given_up.emplace_back("all that the store held before it vanished");
    const std::vector<sql::DamagedRow> rows = database_.damage().rows();
    std::ranges::transform(rows, std::back_inserter(given_up), &sql::DamagedRow::title);
    if (given_up.empty()) return {};
    database_.write_at_length([&](Connection& to) {
      sql::drop_damaged_rows(to, rows);
      sql::accept_loss(to);
    });
    recheck();
    return given_up;
  }

  std::unique_ptr<StoreLock> try_lock(LockName lock_name) override {
    return database_.lock(lock_name, false);
  }
  std::unique_ptr<StoreLock> lock(LockName lock_name) override { return database_.lock(lock_name, true); }

  [[nodiscard]] bool is_shared() const override { return database_.is_shared(); }
  void put_peer_samples(std::span<const PeerStatus> agents, std::span<const PeerUsage> usages) override {
    const auto to = database_.borrow();
    to->transaction(Transaction::aside, [&] {
      sql::checked_schema(*to);
      sql::put_peer_samples(*to, agents, usages);
    });
  }
  std::vector<PeerStatus> peer_statuses_since(Timestamp heard_at) override {
    return sql::peer_statuses_since(*reader(), heard_at);
  }
  std::vector<PeerUsage> peer_usages(std::span<const std::string> names) override {
    return sql::peer_usages(*reader(), names);
  }
  void each_peer_usage(Span silent_at, const std::function<void(PeerUsage&&)>& visit) override {
    sql::each_peer_usage(*reader(), silent_at, visit);
  }
  void drop_peer_samples(Timestamp agents_heard_by, Timestamp usages_silent_by) override {
    const auto to = database_.borrow();
    sql::checked_schema(*to);
    sql::drop_peer_samples(*to, agents_heard_by, usages_silent_by);
  }

 private:
  sql::Database::Loan reader() { return database_.borrow(); }

  // Over a network each statement is slow, so other writers get a turn in between. PostgreSQL can
  // crash while an import goes on, which must then not have lost a turn.
  template <class Item, class Write>
  void write_in_turns(std::span<const Item> items, Write write) {
    const std::size_t most = is_shared() ? 200 : items.size();
    for (; !items.empty(); items = items.subspan(std::min(most, items.size())))
      database_.write([&](Connection& to) { write(to, items.first(std::min(most, items.size()))); },
                      is_shared() ? sql::Transaction::durable_write : sql::Transaction::write);
  }

  sql::Database database_;
  std::mutex index_mutex_;
  sql::ListingIndex index_;
};

}  // namespace

bool StorePlace::may_exist() const {
  return !url.empty() || ::access(file().c_str(), F_OK) == 0 || errno == EACCES;
}

std::unique_ptr<Store> open_store(const StorePlace& place, StoreUse use) {
  return std::make_unique<SqlStore>(place, use);
}

}  // namespace crossjack
