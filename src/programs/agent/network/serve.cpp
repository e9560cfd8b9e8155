#include "programs/agent/network/serve.h"

#include <malloc.h>
#include <sys/prctl.h>

#include <csignal>
#include <thread>

#include "base/os/dir.h"
#include "base/os/log.h"
#include "programs/agent/network/channel.h"
#include "programs/agent/network/clients.h"
#include "programs/agent/network/metrics_server.h"
#include "programs/agent/network/privileges.h"
#include "programs/agent/network/schemas.h"

namespace crossjack::network {
namespace {

// Until the channel is closed. The first message is the setup.
template <class Spec, class Provider>
void provide(Channel& channel) {
  constexpr std::size_t longest_request = 1 << 30;
  constexpr std::size_t longest_failure = 1000;
  std::optional<Provider> provider;
  while (true) {
    const std::string bytes = channel.receive(longest_request).bytes;
    Channel::Message reply;
    try {
      if (provider) {
        reply.bytes =
            wire::to_bytes(provider->answer(wire::from_bytes<typename Spec::Request>(bytes, "a request")));
      } else {
        provider.emplace(wire::from_bytes<typename Spec::Setup>(bytes, "a setup"));
      }
    } catch (const std::exception& error) {
      reply = {true, std::string(error.what()).substr(0, longest_failure)};
    }
    channel.send(reply);
  }
}

void serve_channel(Fd socket, Service service) {
  Channel channel(std::move(socket));
  try {
    switch (service) {
      case Service::server:
        return provide<ServerService, ServerClient>(channel);
      case Service::redis:
        return provide<RedisService, RedisClient>(channel);
      case Service::redfish:
        return provide<RedfishService, RedfishClient>(channel);
      case Service::dcgm:
        return provide<DcgmService, DcgmClient>(channel);
      case Service::chirp:
        return provide<ChirpService, ChirpClient>(channel);
      case Service::metrics:
        return provide<MetricsService, MetricsServer>(channel);
    }
  } catch (const ChannelError&) {
    // The measuring process has finished with the service.
  }
}

void leave_parents_world() {
  for (const int descriptor : open_descriptors())
    if (descriptor > STDERR_FILENO) ::close(descriptor);
  if (::chdir("/") != 0) throw Error("cannot enter /: {}", errno_text());
  ::setsid();  // That gives up the terminal.
  give_up_privileges();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // A change of user would clear it.
  ::prctl(PR_SET_NAME, "crossjack-net");
}

}  // namespace

// It ends with _exit, since other threads are still at work.
void serve() {
  try {
    leave_parents_world();
    // One heap that keeps its pages, as in the measuring process.
    ::mallopt(M_ARENA_MAX, 1);
    ::mallopt(M_TRIM_THRESHOLD, 1 << 20);
    ::mallopt(M_MMAP_THRESHOLD, 1 << 20);
    while (true) {
      auto [socket, service] = receive_descriptor(STDIN_FILENO);
      if (!socket) ::_exit(0);
      std::thread(serve_channel, std::move(socket), static_cast<Service>(service)).detach();
    }
  } catch (const std::exception& error) {
    log_line(error.what());
    ::_exit(1);
  }
}

}  // namespace crossjack::network
