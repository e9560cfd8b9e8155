#pragma once

#include <memory>

#include "programs/agent/network/channel.h"
#include "programs/agent/network/schemas.h"
#include "programs/agent/network_process.h"

namespace crossjack {

// For a file that is no secret. An empty path gives no file. Throws an Error.
network::FileCopy copy_of_file(const std::string& path);

// The part of Remote that deals in bytes.
class RemoteChannel {
 public:
  struct Terms {
    network::Service service;
    Seconds timeout;
    std::size_t longest_answer;
  };

  RemoteChannel(std::shared_ptr<NetworkProcess> process, Terms terms);

  [[nodiscard]] bool is_open() const { return channel_ && !channel_->is_stale(); }
  void open(std::string setup);
  std::string exchange(std::string request);
  void cancel();

 private:
  std::shared_ptr<NetworkProcess> process_;
  Terms terms_;
  Fd cancel_event_;
  std::optional<network::Channel> channel_;
  std::uint64_t process_start_ = 0;
};

// One of the network process's services, for one thread at a time. Calls wait, so the sampling thread makes
// none. Failures throw an Error with printable text. A process that has ended or hung is replaced, and the
// service is set up again, in the next call.
template <class Service>
class Remote {
 public:
  using Setup = typename Service::Setup;
  using Answer = typename Service::Answer;

  Remote(std::shared_ptr<NetworkProcess> process, Setup setup)
      : setup_(std::move(setup)),
        channel_(std::move(process), {Service::id, Service::timeout, Service::longest_answer}) {}

  // Call it early to hear of a faulty setup before the first request.
  void open() {
    if (!channel_.is_open()) channel_.open(wire::to_bytes(setup_));
  }

  Answer ask(const typename Service::Request& request) {
    open();
    return wire::from_bytes<Answer>(channel_.exchange(wire::to_bytes(request)),
                                    "the network process's answer");
  }

  // From any thread: fails the call in progress, and all later ones.
  void cancel() { channel_.cancel(); }

  // A change counts from the next time that the service is set up.
  Setup& setup() { return setup_; }

 private:
  Setup setup_;
  RemoteChannel channel_;
};

}  // namespace crossjack
