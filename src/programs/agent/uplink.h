#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "base/net/site_key.h"
#include "collect/tracker/spool.h"
#include "model/wire/message.h"
#include "programs/agent/network/messages.h"

namespace crossjack {

// Delivers to the server from a thread of its own, so that a slow or absent server never holds up a sample.
class Uplink {
 public:
  // What is to be sent. Only the latest of each job is kept, so this stays small however long the server is
  // away.
  struct News {
    wire::NodeStatus status;
    std::map<UsageKey, std::string> brief_snapshots;
    std::map<UsageKey, std::string> full_snapshots;
    std::vector<UsageKey> finished;  // Their final snapshots are in the spool.
  };

  // The way to the server.
  struct Carrier {
    std::string server_name;
    std::function<network::ServerService::Answer(const network::ServerService::Request&)>
        send;                              // It may throw.
    std::function<void()> cancel = [] {};  // From another thread: fails the `send` in progress.
  };

  Uplink(Carrier carrier, SiteKey key, Spool& spool, std::function<Timestamp()> clock);
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;
  // Gives what is waiting a moment to go out.
  ~Uplink();

  void post(News news);
  // Whether the last delivery failed.
  bool is_failing();

 private:
  void run();
  // Sends one message. False if there is more.
  bool deliver(News& news);
  void exchange(wire::Message& message);

  Carrier carrier_;
  SiteKey key_;
  Spool& spool_;
  std::function<Timestamp()> clock_;
  std::string sender_;
  std::string challenge_;
  std::uint64_t sequence_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<News> waiting_;
  bool sending_ = false;
  bool failing_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace crossjack
