#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/os/fd.h"
#include "base/units.h"

namespace crossjack {

struct SentSignal {
  int number = 0;
  pid_t sender = 0;  // Zero for the kernel.

  bool operator==(const SentSignal&) const = default;
};

// An idle child that sees what this process cannot see for itself.
//
// Nothing in a signal says whether it was sent to one pid or to many. A witness has got it too only if it was
// sent to many. And while SIGSTOP holds us, a witness keeps us and the command in step: it stops the command
// when we are stopped, and continues us when the command is continued.
class Witness {
 public:
  struct Duties {
    pid_t command = 0;
    std::string title;  // What `ps` shows and `pkill -f` matches.
    bool follows_stops = false;
    // For a command with a group of its own: the witness in our group. This one then leaves that group, and
    // repeats the SIGSTOP or SIGKILL that it gets for the command's.
    Witness* in_our_group = nullptr;
  };

  // All signals must be blocked. If the process cannot be started, it witnesses nothing.
  explicit Witness(const Duties& duties);
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  explicit operator bool() const { return static_cast<bool>(channel_); }
  [[nodiscard]] pid_t pid() const { return pid_; }
  // Readable when there is something to receive().
  [[nodiscard]] int descriptor() const { return channel_.get(); }

  // Reads the signals that the witness has reported.
  void receive();
  // Waits until the witness has reported every signal so far. False if it has died.
  bool catch_up();
  // Says that the command has stopped, and that we are about to. The next catch_up() ends that.
  void announce_stop() const;

  [[nodiscard]] bool has_seen(SentSignal signal) const;
  // Whether it got this signal. Each one counts once, or with `all`, so do its repeats.
  bool take(SentSignal signal, bool all);
  // Forgets older signals, which must have been sent to the witness alone.
  void forget_before(Seconds time);

 private:
  struct Seen {
    SentSignal signal;
    Seconds at;
  };

  pid_t pid_ = 0;
  Fd channel_;
  int unanswered_ = 0;
  std::vector<Seen> seen_;
};

}  // namespace crossjack
