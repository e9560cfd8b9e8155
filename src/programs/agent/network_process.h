#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "base/os/fd.h"
#include "base/os/threads.h"
#include "programs/agent/network/messages.h"

namespace crossjack {

// The child process that does all of the agent's network talk, without privileges. It is a new run of this
// program, so it has none of our memory. It starts when it is first needed, and again after it has ended.
// Safe to share between threads.
class NetworkProcess {
 public:
  struct Connection {
    Fd socket;
    std::uint64_t start = 0;  // Which start of the process it leads to.
  };

  // A new channel to the service. Throws an Error.
  Connection connect(network::Service service);

  // Kills the process, unless it has been started again since.
  void kill(std::uint64_t start);

 private:
  // One start of the process. Its destructor kills the process.
  class Child {
   public:
    Child();
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    [[nodiscard]] const Fd& socket() const { return link_->socket; }

   private:
    struct Link {
      Fd socket;  // Channels go down it, and the process's log comes back.
      std::atomic<bool> is_wanted = true;
    };

    static void run(Link& link, Fd childs_end);

    std::shared_ptr<Link> link_ = std::make_shared<Link>();
    std::optional<BackgroundThread> thread_;
  };

  std::mutex mutex_;
  std::optional<Child> child_;
  std::uint64_t starts_ = 0;
  Seconds next_start_at_ = 0;  // After boot.
};

}  // namespace crossjack
