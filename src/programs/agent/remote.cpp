#include "programs/agent/remote.h"

#include <sys/eventfd.h>

#include "base/os/files.h"
#include "base/text.h"

namespace crossjack {

network::FileCopy copy_of_file(const std::string& path) {
  return {path, path.empty() ? "" : read_file(path, 16 << 20)};
}

RemoteChannel::RemoteChannel(std::shared_ptr<NetworkProcess> process, Terms terms)
    : process_(std::move(process)), terms_(terms), cancel_event_(::eventfd(0, EFD_CLOEXEC)) {}

void RemoteChannel::open(std::string setup) {
  channel_.reset();
  NetworkProcess::Connection connection = process_->connect(terms_.service);
  process_start_ = connection.start;
  channel_.emplace(std::move(connection.socket), cancel_event_.get());
  try {
    exchange(std::move(setup));
  } catch (const Error&) {
    channel_.reset();
    throw;
  }
}

std::string RemoteChannel::exchange(std::string request) {
  constexpr std::size_t longest_failure = 1000;
  using Cause = network::ChannelError::Cause;
  if (!channel_) throw network::ChannelError(Cause::closed);
  try {
    channel_->allow(terms_.timeout);
    channel_->send({.bytes = std::move(request)});
    network::Channel::Message reply = channel_->receive(terms_.longest_answer);
    if (reply.is_failure) throw Error("{}", printable(reply.bytes.substr(0, longest_failure)));
    return std::move(reply.bytes);
  } catch (const network::ChannelError& error) {
    channel_.reset();
    if (error.cause() == Cause::late || error.cause() == Cause::too_long) process_->kill(process_start_);
    throw;
  }
}

void RemoteChannel::cancel() { ::eventfd_write(cancel_event_.get(), 1); }

}  // namespace crossjack
