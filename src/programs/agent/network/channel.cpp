#include "programs/agent/network/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cmath>
#include <cstring>

#include "base/os/clock.h"

namespace crossjack::network {
namespace {

struct MessageHeader {
  std::uint32_t is_failure;
  std::uint32_t bytes;
};

// What sendmsg and recvmsg need for one number and one descriptor. It points into itself.
struct Envelope {
  std::uint32_t number = 0;
  iovec data{&number, sizeof number};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

constexpr std::array channel_faults{"has ended", "is no longer needed", "did not answer in time",
                                    "sent too much"};

}  // namespace

std::pair<Fd, Fd> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Error("cannot make a socket for the agent's network process: {}", errno_text());
  return {Fd(ends[0]), Fd(ends[1])};
}

bool send_descriptor(const Fd& socket, const Fd& passed, std::uint32_t number) {
  Envelope envelope{number};
  const int descriptor = passed.get();
  auto* const rights = reinterpret_cast<cmsghdr*>(envelope.control.data());
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof descriptor);
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  return ::sendmsg(socket.get(), &envelope.header, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof number;
}

std::pair<Fd, std::uint32_t> receive_descriptor(int socket) {
  Envelope envelope;
  ssize_t got = 0;
  while ((got = ::recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC)) < 0 && errno == EINTR) continue;
  const cmsghdr* const rights = got == sizeof envelope.number ? CMSG_FIRSTHDR(&envelope.header) : nullptr;
  int descriptor = -1;
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS)
    std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
  return {Fd(descriptor), envelope.number};
}

ChannelError::ChannelError(Cause cause)
    : Error("the agent's network process {}", channel_faults.at(static_cast<std::size_t>(cause))),
      cause_(cause) {}

void Channel::allow(Seconds timeout) { deadline_ = uptime() + timeout; }

bool Channel::is_stale() const {
  pollfd source{socket_.get(), POLLIN, 0};
  return ::poll(&source, 1, 0) > 0;
}

void Channel::await(short event) const {
  std::array<pollfd, 2> sources{{{socket_.get(), event, 0}, {cancel_event_, POLLIN, 0}}};
  while (sources[0].revents == 0) {
    const Seconds left = deadline_ - uptime();
    if (left <= 0) throw ChannelError(ChannelError::Cause::late);
    ::poll(sources.data(), sources.size(), static_cast<int>(std::ceil(std::min(left, day) * 1000)));
    if (sources[1].revents != 0) throw ChannelError(ChannelError::Cause::cancelled);
  }
}

void Channel::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) throw ChannelError(ChannelError::Cause::closed);
    sent < 0 ? await(POLLOUT) : bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

// With no room for control data, the kernel drops any descriptor that the other side attaches.
std::string Channel::read(std::size_t count) {
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = ::recv(socket_.get(), bytes.data() + done, count - done, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN)) throw ChannelError(ChannelError::Cause::closed);
    if (got < 0) await(POLLIN);
    if (got > 0) done += static_cast<std::size_t>(got);
  }
  return bytes;
}

// In one piece, so that the other side is woken only once.
void Channel::send(const Message& message) {
  const MessageHeader header{message.is_failure ? 1U : 0U, static_cast<std::uint32_t>(message.bytes.size())};
  write(std::string(reinterpret_cast<const char*>(&header), sizeof header) + message.bytes);
}

Channel::Message Channel::receive(std::size_t most_bytes) {
  MessageHeader header{};
  std::memcpy(&header, read(sizeof header).data(), sizeof header);
  if (header.bytes > most_bytes) throw ChannelError(ChannelError::Cause::too_long);
  return {header.is_failure != 0, read(header.bytes)};
}

}  // namespace crossjack::network
