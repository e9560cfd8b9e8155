#include "base/net/client_socket.h"

#include <openssl/err.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <algorithm>
#include <atomic>
#include <boost/asio/ssl/error.hpp>
#include "base/net/authorities.h"
#include "base/net/certificate.h"
#include "base/net/stream.h"
#include "base/os/clock.h"
#include "base/os/fd.h"
#include "base/os/signals.h"

namespace crossjack {

using boost::asio::ip::tcp;
using http::Stream;

class ClientSocket::State {
 public:
  State(std::string name, http::Endpoint server, bool tls, Trust trust)
      : name_(std::move(name)), server_(std::move(server)), trust_(std::move(trust)) {
    if (!tls) return;
    // TLS needs neither the table of all old ciphers nor tidying up at exit, which are much of a command's
    // time.
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ADD_ALL_CIPHERS | OPENSSL_INIT_NO_ATEXIT, nullptr);
    tls_.reset(SSL_CTX_new(TLS_client_method()));
    if (!tls_) throw Error("cannot set up TLS; check OpenSSL's configuration");
    SSL_CTX_set_verify(tls_.get(), SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_cert_verify_callback(
        tls_.get(),
        [](X509_STORE_CTX* chain, void* self) { return static_cast<State*>(self)->verify(chain); }, this);
    if (!trust_.pins.empty()) offer_pins();
    has_authorities_ = !trust_.ca_file.empty();
    if (has_authorities_ && SSL_CTX_load_verify_locations(tls_.get(), trust_.ca_file.c_str(), nullptr) != 1)
      throw Error("cannot read certificates from '{}': {}", trust_.ca_file,
                  ::access(trust_.ca_file.c_str(), R_OK) != 0 ? errno_text() : "it has none in PEM format");
  }

  // A pinned server's own key is on P-256, and after a restart it shakes hands with every node at once.
  void connect(Seconds connect_timeout, Seconds handshake_timeout) {
    const bool is_pinned = !trust_.pins.empty();
    auto error = try_connecting(connect_timeout, handshake_timeout, /*quickly=*/is_pinned);
    if (is_pinned && error.category() == boost::asio::error::get_ssl_category() &&
        SSL_get_verify_result(stream->tls()) == X509_V_OK)
      error = try_connecting(connect_timeout, handshake_timeout, /*quickly=*/false);
    if (error) fail_with(error);
  }

  Stream::Outcome keep_trying(const std::function<Stream::Outcome()>& attempt) {
    Stream::Outcome outcome;
    do {
      if (outcome.awaited)
        await(stream->descriptor(), outcome.awaited == tcp::socket::wait_read ? POLLIN : POLLOUT);
      std::ignore = milliseconds_left();
      outcome = tls_ ? attempt_tls(attempt) : attempt();
    } while (outcome.awaited);
    return outcome;
  }

  [[noreturn]] void fail_with(boost::system::error_code error) {
    const long verdict =
        stream && stream->tls() != nullptr ? SSL_get_verify_result(stream->tls()) : X509_V_OK;
    if (verdict == X509_V_OK) fail(error.message(), /*may_be_stale=*/true);
    stream.reset();
    const bool is_self_made = verdict == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT;
    throw UntrustedServer("the certificate of {} is not trusted: {}", name_,
                          is_self_made && !trust_.pins.empty() ? "it has none of the known pins"
                                                               : X509_verify_cert_error_string(verdict));
  }

  std::unique_ptr<Stream> stream;  // Null while there is no connection.
  Seconds deadline = 0;            // After boot.
  std::atomic<bool> cancelled = false;
  Fd cancel_event{::eventfd(0, EFD_CLOEXEC)};

 private:
  boost::system::error_code try_connecting(Seconds connect_timeout, Seconds handshake_timeout, bool quickly) {
    stream.reset();
    stream = std::make_unique<Stream>(connect_socket(connect_timeout), tls_.get(), Stream::Side::client);
    if (!tls_) return {};
    if (stream->tls() == nullptr) throw std::bad_alloc();
    if (quickly) stream->skip_slow_key_exchanges();
    SSL_set1_host(stream->tls(), server_.host.c_str());
    SSL_ctrl(stream->tls(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, server_.host.data());
    deadline = uptime() + handshake_timeout;
    return keep_trying([&] { return stream->shake_hands(); }).error;
  }

  [[noreturn]] void fail(std::string_view cause, bool may_be_stale = false) {
    stream.reset();
    throw LinkFailure(cause, may_be_stale);
  }

  // See ServerCertificate. A proxy in between chooses the last protocol.
  void offer_pins() {
    std::string protocols;
    for (const std::string& pin : trust_.pins) protocols += static_cast<char>(pin.size()) + pin;
    protocols += "\x08http/1.1";
    SSL_CTX_set_alpn_protos(tls_.get(), reinterpret_cast<const unsigned char*>(protocols.data()),
                            static_cast<unsigned>(protocols.size()));
  }

  int verify(X509_STORE_CTX* chain) {
    if (!trust_.pins.empty() && std::ranges::count(trust_.pins, pin_of(*X509_STORE_CTX_get0_cert(chain))) > 0)
      return 1;
    // The system's take longer to read than a whole command, so they wait until they are needed. As in
    // OpenSSL's defaults, a place that cannot be read only adds no authority.
    if (!std::exchange(has_authorities_, true)) {
      const Authorities host = host_authorities();
      if (!host.file.empty()) SSL_CTX_load_verify_locations(tls_.get(), host.file.c_str(), nullptr);
      if (!host.directory.empty()) SSL_CTX_load_verify_locations(tls_.get(), nullptr, host.directory.c_str());
      ERR_clear_error();
    }
    return X509_verify_cert(chain) == 1 ? 1 : 0;
  }

  [[nodiscard]] int milliseconds_left() {
    const Seconds left = deadline - uptime();
    if (cancelled) fail(std::generic_category().message(ECANCELED));
    if (left <= 0) fail("it did not answer in time");
    return static_cast<int>(std::ceil(std::min(left, hour) * 1000));
  }

  void await(int socket, short event) {
    std::array<pollfd, 2> sources{{{socket, event, 0}, {cancel_event.get(), POLLIN, 0}}};
    while (sources[0].revents == 0) ::poll(sources.data(), sources.size(), milliseconds_left());
  }

  // OpenSSL writes to the socket itself, and not every program with a client ignores SIGPIPE.
  static Stream::Outcome attempt_tls(const std::function<Stream::Outcome()>& attempt) {
    ERR_clear_error();
    const sigset_t before = change_signal_mask(SIG_BLOCK, signal_set({SIGPIPE}));
    const Stream::Outcome outcome = attempt();
    discard_signal(SIGPIPE);
    change_signal_mask(SIG_SETMASK, before);
    return outcome;
  }

  // The addresses count and not the name, which may stand for any of them.
  std::vector<tcp::endpoint> allowed_addresses() {
    boost::system::error_code error;
    const auto found = tcp::resolver(io_).resolve(server_.host, std::to_string(server_.port),
                                                  tcp::resolver::numeric_service, error);
    if (error) fail(error.message());
    std::vector<tcp::endpoint> allowed;
    for (const tcp::endpoint address : found)
      if (tls_ || trust_.allows_plain || address.address().is_unspecified() ||
          http::is_loopback(address.address()))
        allowed.push_back(address);
    if (allowed.empty())
      throw UntrustedServer("nothing was sent to {}, which is not on loopback and so needs TLS", name_);
    return allowed;
  }

  // To the first of the host's addresses that answers.
  tcp::socket connect_socket(Seconds timeout) {
    const auto addresses = allowed_addresses();
    deadline = uptime() + timeout;
    int error = EADDRNOTAVAIL;
    for (const tcp::endpoint& address : addresses) {
      const int raw = ::socket(address.protocol().family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
      error = errno;
      if (raw < 0) continue;
      tcp::socket socket(io_, address.protocol(), raw);
      error = ::connect(raw, address.data(), static_cast<socklen_t>(address.size())) == 0 ? 0 : errno;
      if (socklen_t size = sizeof error; error == EINPROGRESS) {
        await(raw, POLLOUT);
        ::getsockopt(raw, SOL_SOCKET, SO_ERROR, &error, &size);
      }
      if (error == 0) return socket;
    }
    fail(std::generic_category().message(error));
  }

  std::string name_;
  http::Endpoint server_;
  Trust trust_;
  TlsContext tls_{nullptr, SSL_CTX_free};
  bool has_authorities_ = false;
  boost::asio::io_context io_{1};
};

ClientSocket::ClientSocket(std::string name, http::Endpoint server, bool tls, Trust trust)
    : state_(std::make_unique<State>(std::move(name), std::move(server), tls, std::move(trust))) {}

// The stream needs its io_context while it closes.
ClientSocket::~ClientSocket() { close(); }

void ClientSocket::connect(Seconds connect_timeout, Seconds handshake_timeout) {
  state_->connect(connect_timeout, handshake_timeout);
}

std::size_t ClientSocket::read_some(std::span<char> buffer) {
  const auto outcome = state_->keep_trying([&] {
    return state_->stream->read({buffer.data(), buffer.size()});
  });
  if (outcome.error && outcome.error != boost::asio::error::eof) state_->fail_with(outcome.error);
  return outcome.bytes;
}

void ClientSocket::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto outcome = state_->keep_trying([&] {
      return state_->stream->write({bytes.data(), bytes.size()});
    });
    if (outcome.error) state_->fail_with(outcome.error);
    bytes.remove_prefix(outcome.bytes);
  }
}

void ClientSocket::allow(Seconds timeout) { state_->deadline = uptime() + timeout; }

void ClientSocket::close() { state_->stream.reset(); }

bool ClientSocket::is_open() const { return state_->stream != nullptr; }

void ClientSocket::cancel() {
  state_->cancelled = true;
  ::eventfd_write(state_->cancel_event.get(), 1);
}

}  // namespace crossjack
