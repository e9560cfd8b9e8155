#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/os/log.h"
#include "output/json/node_json.h"

namespace crossjack {

// How the server's links fared when they were last used. Safe to share between threads.
class Health {
 public:
  // An empty problem is a success.
  void note(const std::string& link, std::string problem) {
    const std::scoped_lock lock(mutex_);
    state_.problems[link] = std::move(problem);
  }

  void forget(const std::string& link) {
    const std::scoped_lock lock(mutex_);
    state_.problems.erase(link);
  }

  void note_audits(std::vector<AuditResult> audits) {
    const std::scoped_lock lock(mutex_);
    state_.audits = std::move(audits);
  }

  void note_plain_http_allowed() {
    const std::scoped_lock lock(mutex_);
    state_.allows_plain_http = true;
  }

  void note_message() {
    const std::scoped_lock lock(mutex_);
    ++state_.messages;
  }

  void note_bad_signature(const std::string& peer, Timestamp now) {
    note_refusal(state_.refused_peers, peer, now);
  }
  void note_plain_report(const std::string& peer, Timestamp now) {
    note_refusal(state_.plain_peers, peer, now);
  }

  views::ServerHealth state(Timestamp now) {
    const std::scoped_lock lock(mutex_);
    for (Peers* peers : {&state_.refused_peers, &state_.plain_peers})
      std::erase_if(*peers, [&](const auto& peer) { return peer.second < now - 2 * minute; });
    state_.dropped_log_lines = static_cast<double>(dropped_log_lines());
    return state_;
  }

 private:
  using Peers = std::map<std::string, Timestamp>;

  void note_refusal(Peers& peers, const std::string& peer, Timestamp now) {
    constexpr std::size_t most_peers = 100;
    const std::scoped_lock lock(mutex_);
    ++state_.refused_messages;
    if (peers.size() == most_peers && !peers.contains(peer)) peers.erase(peers.begin());
    peers[peer] = now;
  }

  std::mutex mutex_;
  views::ServerHealth state_;
};

}  // namespace crossjack
