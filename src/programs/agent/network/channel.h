#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/os/fd.h"
#include "base/units.h"

namespace crossjack::network {

// Two connected Unix sockets. Throws an Error.
std::pair<Fd, Fd> socket_pair();

// Passes a descriptor and a number over a Unix socket. Never waits, and returns whether they have gone.
bool send_descriptor(const Fd& socket, const Fd& passed, std::uint32_t number);
// Waits for them. The descriptor is none once the other side has closed the socket.
std::pair<Fd, std::uint32_t> receive_descriptor(int socket);

class ChannelError : public Error {
 public:
  enum class Cause { closed, cancelled, late, too_long };

  explicit ChannelError(Cause cause);
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

// Whole messages over one end of a socket pair. After a ChannelError it is of no more use.
class Channel {
 public:
  struct Message {
    bool is_failure = false;  // The bytes are then its text.
    std::string bytes;
  };

  // Waiting ends when `cancel_event` becomes readable. That descriptor stays the caller's.
  explicit Channel(Fd socket, int cancel_event = -1)
      : socket_(std::move(socket)), cancel_event_(cancel_event) {}

  // For all sending and receiving from now on. At first there is no limit.
  void allow(Seconds timeout);
  void send(const Message& message);
  Message receive(std::size_t most_bytes);

  // Whether the other side has closed it, or has spoken out of turn.
  [[nodiscard]] bool is_stale() const;

 private:
  void await(short event) const;
  void write(std::string_view bytes);
  std::string read(std::size_t count);

  Fd socket_;
  int cancel_event_;
  Seconds deadline_ = std::numeric_limits<Seconds>::infinity();  // After boot.
};

}  // namespace crossjack::network
