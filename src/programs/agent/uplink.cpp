#include "programs/agent/uplink.h"

#include <algorithm>
#include <random>

#include "base/os/host.h"
#include "base/os/log.h"
#include "base/text.h"

namespace crossjack {
namespace {

// For each of brief, full and final snapshots. Together they stay well within what the server takes.
constexpr std::size_t batch_bytes = 1 << 20;
constexpr Seconds longest_retry_pause = 30;

using ByKey = std::map<UsageKey, std::string>;

std::vector<std::string> first_batch(const ByKey& items) {
  std::vector<std::string> batch;
  std::size_t bytes = 0;
  for (const auto& [key, item] : items) {
    batch.push_back(item);
    bytes += item.size();
    if (bytes >= batch_bytes) break;
  }
  return batch;
}

void drop_first(ByKey& items, std::size_t count) {
  items.erase(items.begin(), std::next(items.begin(), static_cast<std::ptrdiff_t>(count)));
}

void add_older(Uplink::News& news, Uplink::News older) {
  news.brief_snapshots.merge(older.brief_snapshots);
  news.full_snapshots.merge(older.full_snapshots);
  for (const UsageKey& key : news.finished) {
    news.brief_snapshots.erase(key);
    news.full_snapshots.erase(key);
  }
}

}  // namespace

Uplink::Uplink(Carrier carrier, SiteKey key, Spool& spool, std::function<Timestamp()> clock)
    : carrier_(std::move(carrier)),
      key_(std::move(key)),
      spool_(spool),
      clock_(std::move(clock)),
      sender_(random_hex(8)),
      thread_([this] { run(); }) {}

Uplink::~Uplink() {
  {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::seconds(2), [&] { return failing_ || (!waiting_ && !sending_); });
    stopping_ = true;
  }
  changed_.notify_all();
  carrier_.cancel();
  thread_.join();
  spool_.sync();
}

void Uplink::post(News news) {
  {
    const std::scoped_lock lock(mutex_);
    if (waiting_) add_older(news, std::move(*waiting_));
    waiting_ = std::move(news);
  }
  changed_.notify_all();
}

bool Uplink::is_failing() {
  const std::scoped_lock lock(mutex_);
  return failing_;
}

void Uplink::run() {
  std::minstd_rand random(std::random_device{}());
  Seconds pause = 0;
  std::unique_lock lock(mutex_);
  while (true) {
    // Jitter keeps a cluster's agents from returning all at once.
    changed_.wait_for(lock,
                      std::chrono::duration<double>(pause * std::uniform_real_distribution(0.5, 1.0)(random)),
                      [&] { return stopping_; });
    changed_.wait(lock, [&] { return stopping_ || waiting_; });
    if (stopping_ || !waiting_) return;
    News news = std::move(*waiting_);
    waiting_.reset();
    sending_ = true;
    lock.unlock();

    bool all_sent = false;
    try {
      all_sent = deliver(news);
      if (std::exchange(pause, 0) > 0) log("the server at {} has caught up", carrier_.server_name);
    } catch (const std::exception& error) {
      log_sparingly("{}. Measuring goes on, and finished jobs wait in the spool", error.what());
      spool_.sync();
      pause = std::min({std::max(1.0, 2 * pause), longest_retry_pause, std::max(1.0, news.status.interval)});
    }

    lock.lock();
    sending_ = false;
    failing_ = pause > 0;
    if (!all_sent && waiting_) {
      add_older(*waiting_, std::move(news));
    } else if (!all_sent) {
      waiting_ = std::move(news);
    }
    changed_.notify_all();
  }
}

bool Uplink::deliver(News& news) {
  Spool::Batch finals = spool_.peek(batch_bytes);
  wire::Message message{.sender = sender_, .status = news.status};
  // After a failure, finished jobs go alone, in case it is a running job that the server refuses.
  const bool finals_alone = is_failing() && !finals.snapshots.empty();
  if (!finals_alone) message.copies = first_batch(news.full_snapshots);
  const std::size_t full_count = message.copies.size();
  // The server would ignore a full snapshot that came after a later brief one of the same job.
  if (!finals_alone && full_count == news.full_snapshots.size())
    message.summaries = first_batch(news.brief_snapshots);
  std::ranges::move(finals.snapshots, std::back_inserter(message.copies));
  const bool is_all = finals.is_all && full_count == news.full_snapshots.size() &&
                      message.summaries.size() == news.brief_snapshots.size();
  // Until every job has gone out, the server must not take their absence for idleness.
  if (!is_all) message.status.watched.clear();

  exchange(message);
  spool_.remove(finals);
  drop_first(news.full_snapshots, full_count);
  drop_first(news.brief_snapshots, message.summaries.size());
  return is_all;
}

void Uplink::exchange(wire::Message& message) {
  for (int attempt = 0;; ++attempt) {
    message.challenge = challenge_;
    message.sequence = ++sequence_;
    message.sent_at = clock_();
    std::string body = wire::encode_message(message);
    const SiteKey key = key_.accepted().front();
    const std::string signature = key.sign(SiteKey::Purpose::message, body);
    const auto answer = carrier_.send({signature, std::move(body)});
    // Anyone could listen on the server's port while it is down, so only a signed receipt empties the spool.
    if (key.verify(SiteKey::Purpose::receipt, signature, answer.receipt)) return;
    if (answer.status == 409 && attempt == 0) {
      challenge_ = answer.challenge;
    } else if (answer.status == 401) {
      throw Error("the server at {} refuses this agent's key; copy the server's key file to this node",
                  carrier_.server_name);
    } else {
      throw Error(
          "the server at {} did not take the report (HTTP {}: {}); check that it is crossjack-server, and see its log",
          carrier_.server_name, answer.status, printable(answer.complaint.substr(0, 300)));
    }
  }
}

}  // namespace crossjack
