#include "programs/server/listing_keeper.h"

#include <thread>
#include <utility>

#include "analysis/report/join.h"
#include "analysis/usage/listing.h"
#include "base/os/clock.h"
#include "base/os/log.h"
#include "programs/server/facts_keeper.h"

namespace crossjack {
namespace {

constexpr std::size_t changes_listed_at_once = 1000;
constexpr Seconds own_records_last = 20;
constexpr Seconds partly_covered_lasts = 20;
constexpr const char* rules_cursor = "listing rules";

void keep_to(const Viewer& viewer, JobScope& scope) {
  if (viewer.role.admin || scope.owner) return;
  scope.owner = viewer.who;
  scope.or_accounts = viewer.role.accounts;
}

}  // namespace

void ListingKeeper::list_anew(Unlisted& job, Timestamp now) {
  for (JobPart& part : parts_of(store_.runs_of(job.cluster, job.raw_id))) {
    const Run record = part.back().record;
    const Report report = jobs_.measured({record.id, {std::move(part)}, now});
    job.listings.push_back(listing_of(report, record, now));
    const bool is_partly_covered = report.coverage && *report.coverage < 1;
    // An unused node reports that it was idle only with its next message, which queues no change. So the
    // listing of a job that has just ended is made again later.
    if (const Figure end = record.ended_at; end && *end > now - FactsKeeper::settling_time)
      job.again_at = std::min(*end + FactsKeeper::settling_time,
                              now + (is_partly_covered ? partly_covered_lasts : hour));
  }
}

double ListingKeeper::mark_of_rules() const {
  return static_cast<double>(std::hash<std::string>()(rules_) >> 12);
}

bool ListingKeeper::settle_some(Timestamp now) {
  const std::scoped_lock lock(mutex_);
  const auto store_lock = store_.lock(LockName::listing);
  // While settings are being changed, the rules are those of the server that leads.
  if (store_.is_shared() && store_.cursor(rules_cursor) != mark_of_rules()) return false;
  // A restart may have lost what agents had just said, so the latest jobs are listed again at once.
  const Timestamp due_by = std::exchange(has_just_started_, false) ? now + FactsKeeper::settling_time : now;
  std::vector<Unlisted> changed = store_.unlisted(due_by, changes_listed_at_once);
  std::size_t changes = 0;
  for (Unlisted& job : changed) {
    changes += job.changes.size();
    try {
      list_anew(job, now);
    } catch (const StoreFailure&) {
      throw;
    } catch (const Error& error) {
      log_sparingly("cannot list job {}: {}", job.raw_id, error.what());
      job.again_at = now + hour;  // It must not hold up the others.
    }
  }
  if (!changed.empty()) store_.put_listings(changed);
  return catching_up_ = changes == changes_listed_at_once;
}

void ListingKeeper::catch_up(Timestamp now, const std::stop_token& stop) {
  if (store_.cursor(rules_cursor) != mark_of_rules()) {
    const std::scoped_lock lock(mutex_);
    const auto store_lock = store_.lock(LockName::listing);
    store_.unlist_all();
    store_.put_cursor(rules_cursor, mark_of_rules());
  }
  // The pause lets a request in.
  while (!stop.stop_requested() && settle_some(now))
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

void ListingKeeper::keep_up(Timestamp now, const std::stop_token& stop) {
  constexpr Seconds longest_rest = 30;
  const Seconds began = uptime();
  if (began < rests_until_) return;
  catch_up(now, stop);
  rests_until_ = uptime() + std::min(longest_rest, 20 * (uptime() - began));
}

void ListingKeeper::reload_index(Timestamp now) {
  store_.follow_listings();
  if (!store_.is_shared()) return;
  std::size_t changes = 0;
  for (const Unlisted& job : store_.unlisted(now, changes_listed_at_once)) changes += job.changes.size();
  catching_up_ = changes == changes_listed_at_once;
}

void ListingKeeper::refresh(const Viewer& viewer, Timestamp now) {
  if (viewer.who.uid) poller_.refresh_user(*viewer.who.uid, now, own_records_last);
  settle_some(now);
}

ListingPage ListingKeeper::list(const Viewer& viewer, ListingQuery query) {
  keep_to(viewer, query.scope);
  const bool catching_up = catching_up_;
  ListingPage page = store_.listings(query);
  page.catching_up = catching_up;
  return page;
}

Overview ListingKeeper::overview(const Viewer& viewer, JobScope scope, Span period, Level groups) {
  keep_to(viewer, scope);
  const bool catching_up = catching_up_;
  Overview found = store_.overview(scope, period, groups);
  found.catching_up = catching_up;
  return found;
}

}  // namespace crossjack
