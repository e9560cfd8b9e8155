#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/listing.h"
#include "model/node_usage.h"
#include "model/run.h"
#include "model/spans.h"
#include "schedulers/record_store.h"

namespace crossjack {

// The database failed, which says nothing about the job that was being worked on.
class StoreFailure : public Error {
 public:
  using Error::Error;
};

// A user is known by uid where both sides have one, and otherwise by name.
struct Owner {
  std::string name;
  std::optional<std::uint32_t> uid;

  [[nodiscard]] bool owns(const Run& run) const {
    return uid && run.uid ? uid == run.uid : !name.empty() && name == run.user;
  }
};

// Empty members do not narrow the list.
struct RunFilter {
  std::string cluster;
  std::string user;
  std::string account;
  // Only this owner's runs and those of these accounts.
  std::optional<Owner> owner;
  std::vector<std::string> or_accounts;
  std::optional<Span> period;  // Runs that were queued or running at some time in it.
  bool only_started = false;
  std::size_t limit = 100;
  std::size_t offset = 0;
};

struct WatchRecord {
  std::string cluster;
  std::string node;
  Timestamp began = 0;  // By the agent's clock; it names the record while its span grows.
  Span span;
};

// An ended run whose facts are missing or out of date.
struct ChangedRun {
  std::int64_t change = 0;
  Run run;
  std::string facts;  // For the caller to fill in. Empty if alerts have no use for the run.
};

// What has become of an ended run at one destination. The values are stored.
enum class ExportState { waiting, sent, refused, left_out };

struct ExportItem {
  std::int64_t number = 0;
  Run run;
  ExportState state = ExportState::waiting;
  // Both are empty until it is first tried. They then stay, so that a second try says the same.
  std::string document_id;
  std::string document;
  bool replaces = false;  // It was sent before, and the receiver's copy is to give way.
};

// A raw id whose listings are missing or out of date.
struct Unlisted {
  std::vector<std::int64_t> changes;
  std::string cluster;
  std::string raw_id;
  // For the caller to fill in: one for each job that has had the id, oldest first,
  std::vector<Listing> listings;
  std::optional<Timestamp> again_at;  // and when to ask for them again, even without a change.
};

// Whose jobs. The members are those of RunFilter.
struct JobScope {
  std::string cluster;
  std::string user;
  std::string account;
  std::optional<Owner> owner;
  std::vector<std::string> or_accounts;
};

struct ListingQuery {
  JobScope scope;
  Span period;         // Jobs that were queued or running at some time in it.
  std::string search;  // A part of the name, or a whole id, user, account or partition.
  std::string state;
  std::string rating;
  std::int64_t parts_of = 0;        // A whole's key, for its parts in place of whole jobs.
  std::optional<std::size_t> sort;  // A place in listing_figures; or else by submission.
  bool descending = true;           // Unknown figures come last in either direction.
  std::size_t limit = 50;
  std::size_t offset = 0;
};

enum class Level { cluster, account, user };

// A sign-in link or a browser session. Only the hash of its secret is stored.
struct SessionToken {
  std::string digest;
  Owner owner;
  Timestamp expires_at = 0;
};

// An agent's latest status, as the server that received it shares it with the other servers.
struct PeerStatus {
  std::string cluster;
  std::string node;
  Timestamp heard_at = 0;
  Seconds clock_offset = 0;
  std::string status;  // An encoded message that holds only the status.
};

// The latest usage of one job on one node, shared in the same way.
struct PeerUsage {
  NodeUsage usage;  // Without timelines.
  Seconds interval = 0;
  Timestamp silent_at = 0;
};

// Locks for work that only one process may do at a time. All releases must agree on the values.
enum class LockName { leading = 1, exporting, listing, summing_up, settling_attempts };

// Held until it is destroyed, or until the database drops the process's connection.
class StoreLock {
 public:
  StoreLock() = default;
  StoreLock(const StoreLock&) = delete;
  StoreLock& operator=(const StoreLock&) = delete;
  virtual ~StoreLock() = default;

  // Throws an Error if the lock is lost. The leader must call this every few seconds.
  virtual void confirm() = 0;
};

// All that the server keeps. Each call may come from any thread, and throws an Error on failure. Writes take
// turns, across all processes, and reads do not wait for them. Every write may be repeated or come late
// without harm, and nothing here assumes a single server or a particular engine.
//
// Readers leave out a damaged row and go on, and `damage` then names it. With a run they leave out the other
// runs of its raw id, and with a usage the job's other usages, since the rest would pass for the whole job.
class Store : public RecordStore {
 public:
  std::shared_ptr<void> lock_runs() override { return lock(LockName::settling_attempts); }
  bool has_runs() override { return !list_runs({.limit = 1}).empty(); }
  void each_run(Span period, const std::function<void(const Run&)>& visit) override;

  virtual std::set<std::string> running_raw_ids() = 0;

  // Newest submission first. A damaged one keeps its place, with only its ids and its time of submission.
  virtual std::vector<Run> list_runs(const RunFilter& filter) = 0;

  // Each write of an ended run, or of a usage of one, is a change. A run is listed once for each.
  virtual std::vector<ChangedRun> changed_runs(Span ended, std::size_t limit) = 0;
  // Writes the facts and removes these changes from the queue. Later changes to the same runs stay.
  virtual void put_facts(std::span<const ChangedRun> runs) = 0;
  // Of the runs that ended from the period's start on and were submitted by its end, in the order of their
  // ends. After about `limit` it stops, and returns the start with which to go on.
  virtual std::optional<Timestamp> each_facts(Span period, std::size_t limit,
                                              const std::function<void(std::string_view)>& visit) = 0;

  // Each write of a run, or of an ended usage, is a change to its listing. The latest changes come first.
  virtual std::vector<Unlisted> unlisted(Timestamp now, std::size_t limit) = 0;
  // Writes the listings, removes their changes from the queue, and updates the listings of their arrays and
  // DAGs and the daily totals.
  virtual void put_listings(std::span<const Unlisted> jobs) = 0;
  virtual void unlist_all() = 0;
  virtual ListingPage listings(const ListingQuery& query) = 0;
  // Reads what any process has listed since, so that the next question need not.
  virtual void follow_listings() = 0;
  // Of the whole days that the period touches.
  virtual Overview overview(const JobScope& scope, Span period, Level groups) = 0;

  // Also drops expired tokens, and all but an owner's newest few dozen.
  virtual void put_session_token(const SessionToken& session_token, Timestamp now) = 0;
  virtual std::optional<SessionToken> session_token(const std::string& digest) = 0;
  // Removes the token. If several callers ask at once, only one gets it.
  virtual std::optional<SessionToken> take_session_token(const std::string& digest) = 0;

  // A copy replaces the one that it supersedes. Ended usages are on disk for certain when this returns.
  virtual void put_usages(std::span<const NodeUsage> usages) = 0;
  virtual std::optional<NodeUsage> usage(const UsageKey& key) = 0;
  // In any cluster: the usages with this raw id or SLUID.
  virtual std::vector<NodeUsage> usages_named(const std::string& name) = 0;

  // Of up to `limit` usages that were last sampled before then, all timelines but the `kept` metrics'. That
  // is no change to their runs. Returns how many it did.
  virtual std::size_t drop_timelines(Timestamp before, std::span<const Metric> kept, std::size_t limit) = 0;

  // A span only grows.
  virtual void put_watches(std::span<const WatchRecord> watches) = 0;
  virtual std::vector<WatchRecord> watches(const std::string& node, Span during) = 0;

  // From now on each ended run, whenever it was or is stored, waits for the destination.
  // One that was left out waits again when it or `selection` changes.
  virtual void open_export(const std::string& destination, const std::string& selection) = 0;
  // The waiting ones, by number.
  virtual std::vector<ExportItem> due_exports(const std::string& destination, std::int64_t after,
                                              Timestamp ended_by, std::size_t limit) = 0;
  // On disk for certain when this returns. An item whose document id another has is turned to left out.
  virtual void put_exports(std::span<ExportItem> items) = 0;
  virtual std::size_t count_exports(const std::string& destination, ExportState state) = 0;
  // Those in this state wait again, for a new document. If they were sent, that replaces the old one.
  virtual void reopen_exports(const std::string& destination, ExportState state) = 0;

  // What this process knows to be damaged or lost, and after a semicolon how to mend it. It reads nothing.
  virtual std::optional<std::string> damage() = 0;
  [[nodiscard]] virtual bool has_vanished() const = 0;
  // Of the same knowledge. These runs have only their ids, owner and account; `put_runs` mends them.
  virtual std::vector<Run> damaged_runs() = 0;
  virtual bool has_damaged_usage(const std::string& name) = 0;
  // Reads the whole store in search of damage, while others go on using it.
  virtual void check(const std::stop_token& stop) = 0;
  // Quick. It finds out whether the store has vanished, and forgets the damage that has been mended.
  virtual void recheck() = 0;
  // Has damaged facts, listings and totals worked out again.
  virtual void mend_derived() = 0;
  // Checks the store, drops its damaged rows for good and accepts a loss. Returns what it gave up.
  virtual std::vector<std::string> repair() = 0;

  // Null if another process holds the lock.
  virtual std::unique_ptr<StoreLock> try_lock(LockName lock_name) = 0;
  // Waits some seconds for the lock, and then throws.
  virtual std::unique_ptr<StoreLock> lock(LockName lock_name) = 0;

  // Whether other servers may be using it. The calls below are only for a store that is shared.
  [[nodiscard]] virtual bool is_shared() const = 0;
  // The latest sample wins. A crash of the database loses all of these, but agents soon send new ones.
  virtual void put_peer_samples(std::span<const PeerStatus> agents, std::span<const PeerUsage> usages) = 0;
  virtual std::vector<PeerStatus> peer_statuses_since(Timestamp heard_at) = 0;
  // In any cluster: those with one of these raw ids or SLUIDs.
  virtual std::vector<PeerUsage> peer_usages(std::span<const std::string> names) = 0;
  virtual void each_peer_usage(Span silent_at, const std::function<void(PeerUsage&&)>& visit) = 0;
  virtual void drop_peer_samples(Timestamp agents_heard_by, Timestamp usages_silent_by) = 0;
};

// PostgreSQL's database at the URL, or without one SQLite's in the directory.
struct StorePlace {
  std::string directory;
  std::string url;

  [[nodiscard]] std::string file() const { return directory + "/crossjack.db"; }
  [[nodiscard]] bool may_exist() const;
};

// Makes or migrates the tables. A database of a later release is refused untouched.
enum class StoreUse { serving, importing };
std::unique_ptr<Store> open_store(const StorePlace& place, StoreUse use = StoreUse::serving);

}  // namespace crossjack
