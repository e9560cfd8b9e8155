#include "base/net/http_client.h"

#include <arpa/inet.h>

#include <future>

#include "base/os/fd.h"
#include "support.h"

namespace crossjack::test {
namespace {

// A port on loopback. The kernel accepts connections to it, and nothing answers them unless the test does.
struct SilentPort {
  SilentPort() {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    ::listen(socket.get(), 4);
    ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
    port = ntohs(address.sin_port);
  }

  [[nodiscard]] std::string url(const char* scheme) const {
    return fmt::format("{}://127.0.0.1:{}", scheme, port);
  }
  [[nodiscard]] Fd accept() const { return Fd(::accept(socket.get(), nullptr, nullptr)); }

  Fd socket{::socket(AF_INET, SOCK_STREAM, 0)};
  std::uint16_t port = 0;
};

std::string failure_of(http::Client& client) {
  return error_of([&] { client.send({.target = "/"}); });
}

TEST(HttpClient, ASilentServerTimesOutWithOrWithoutTls) {
  const SilentPort server;
  for (const char* scheme : {"http", "https"}) {
    http::Client client(http::parse_url(server.url(scheme)), {.timeout = 0.05});
    EXPECT_THAT(failure_of(client), HasSubstr("did not answer in time"));
  }
}

TEST(HttpClient, CancellingFailsTheCallInProgressAndLaterOnes) {
  const SilentPort server;
  http::Client client(http::parse_url(server.url("http")), {.timeout = hour});
  auto failure = std::async(std::launch::async, [&] { return failure_of(client); });
  const Fd connection = server.accept();
  client.cancel();
  EXPECT_THAT(failure.get(), HasSubstr("Operation canceled"));
  EXPECT_THAT(failure_of(client), HasSubstr("Operation canceled"));
}

// OpenSSL answers with an alert, which meets a closed socket.
TEST(HttpClient, AServerThatSpeaksNoTlsAndHangsUpRaisesNoSignal) {
  const SilentPort server;
  http::Client client(http::parse_url(server.url("https")), {});
  auto failure = std::async(std::launch::async, [&] { return failure_of(client); });
  const std::string_view reply = "HTTP/1.1 400 Bad Request\r\n\r\n";
  ::send(server.accept().get(), reply.data(), reply.size(), MSG_NOSIGNAL);
  EXPECT_THAT(failure.get(), HasSubstr("cannot reach"));
}

}  // namespace
}  // namespace crossjack::test
