#include "base/net/http_client.h"

#include <openssl/err.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <boost/asio/ssl/context.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "base/error.h"
#include "base/net/authorities.h"
#include "base/net/stream.h"
#include "base/os/fd.h"
#include "base/os/signals.h"
#include "base/text.h"

namespace crossjack::http {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;

class Client::Connection {
 public:
  Connection(Url url, Options options) : url_(std::move(url)), options_(std::move(options)) {
    if (!url_.tls) return;
    tls_context_.emplace(asio::ssl::context::tls_client);
    tls_context_->set_verify_mode(asio::ssl::verify_peer);
    beast::error_code error;
    if (options_.ca_file.empty()) {
      // As in OpenSSL's defaults, a place that cannot be read only adds no authority.
      const Authorities host = host_authorities();
      if (!host.file.empty()) tls_context_->load_verify_file(host.file, error);
      if (!host.directory.empty()) tls_context_->add_verify_path(host.directory, error);
      return;
    }
    tls_context_->load_verify_file(options_.ca_file, error);
    if (error) throw Error("cannot read certificates from '{}': {}", options_.ca_file, error.message());
  }

  Response send(Request request) {
    beast::http::request<beast::http::string_body> message(beast::http::string_to_verb(request.method),
                                                           url_.prefix + request.target, 11);
    message.set(beast::http::field::host, url_.authority);
    for (const auto& [name, value] : request.headers) message.set(name, value);
    message.body() = std::move(request.body);
    message.prepare_payload();

    // The server may have closed a connection that lay idle, which shows only when it is used.
    for (bool reused = stream_ != nullptr;; reused = false) {
      try {
        if (!reused) connect();
        return exchange(message);
      } catch (const beast::system_error& error) {
        const long verdict = stream_ && stream_->tls() ? SSL_get_verify_result(stream_->tls()) : X509_V_OK;
        stream_.reset();
        if (reused && error.code() != beast::error::timeout && !cancelled_) continue;
        if (verdict != X509_V_OK)
          throw Error("the certificate of {} is not trusted: {}", url_.text(),
                      X509_verify_cert_error_string(verdict));
        throw Error(
            "cannot reach {}: {}", url_.text(),
            error.code() == beast::error::timeout ? "it did not answer in time" : error.code().message());
      }
    }
  }

  void cancel() {
    cancelled_ = true;
    ::eventfd_write(cancel_event_.get(), 1);
  }

  // For Beast's blocking calls, which have no time limit of their own. It uses only the first two forms.
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, beast::error_code& error) {
    return keep_trying([&] { return stream_->read(beast::buffers_front(buffers)); }, error);
  }
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, beast::error_code& error) {
    return keep_trying([&] { return stream_->write_joined(buffers); }, error);
  }
  std::size_t read_some(const auto& buffers);
  std::size_t write_some(const auto& buffers);

 private:
  using Clock = std::chrono::steady_clock;

  void allow(Seconds timeout) { deadline_ = Clock::now() + std::chrono::duration<double>(timeout); }

  // Throws after the deadline, and once cancelled.
  [[nodiscard]] int milliseconds_left() const {
    const Seconds left = std::chrono::duration<double>(deadline_ - Clock::now()).count();
    if (cancelled_) throw beast::system_error(asio::error::operation_aborted);
    if (left <= 0) throw beast::system_error(beast::error::timeout);
    return static_cast<int>(std::ceil(std::min(left, hour) * 1000));
  }

  void await(int socket, short event) const {
    std::array<pollfd, 2> sources{{{socket, event, 0}, {cancel_event_.get(), POLLIN, 0}}};
    while (sources[0].revents == 0) ::poll(sources.data(), sources.size(), milliseconds_left());
  }

  std::size_t keep_trying(const std::function<Stream::Outcome()>& attempt, beast::error_code& error) {
    Stream::Outcome outcome;
    do {
      if (outcome.awaited)
        await(stream_->descriptor(), outcome.awaited == tcp::socket::wait_read ? POLLIN : POLLOUT);
      std::ignore = milliseconds_left();
      outcome = tls_context_ ? attempt_tls(attempt) : attempt();
    } while (outcome.awaited);
    error = outcome.error;
    return outcome.bytes;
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

  // To the first of the host's addresses that answers.
  tcp::socket connect_socket() {
    const auto& [host, port] = url_.endpoint;
    const auto addresses =
        tcp::resolver(io_).resolve(host, std::to_string(port), tcp::resolver::numeric_service);
    allow(options_.connect_timeout);
    int error = EADDRNOTAVAIL;
    for (const tcp::endpoint address : addresses) {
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
    throw beast::system_error(error, boost::system::system_category());
  }

  void connect() {
    stream_ = std::make_unique<Stream>(
        connect_socket(), tls_context_ ? tls_context_->native_handle() : nullptr, Stream::Side::client);
    if (!tls_context_) return;
    char* const host = url_.endpoint.host.data();
    if (stream_->tls() == nullptr) throw beast::system_error(asio::error::no_memory);
    SSL_set1_host(stream_->tls(), host);
    SSL_ctrl(stream_->tls(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, host);
    allow(options_.timeout);
    beast::error_code error;
    keep_trying([&] { return stream_->shake_hands(); }, error);
    if (error) throw beast::system_error(error);
  }

  Response exchange(const beast::http::request<beast::http::string_body>& message) {
    allow(options_.timeout);
    beast::http::write(*this, message);
    beast::flat_buffer buffer;
    buffer.reserve(16384);
    beast::http::response_parser<beast::http::string_body> parser;
    parser.body_limit(options_.max_response_bytes);
    beast::http::read(*this, buffer, parser);
    auto& reply = parser.get();
    if (!reply.keep_alive()) stream_.reset();
    Response response{reply.result_int(), {}, std::move(reply.body())};
    for (const auto& field : reply)
      response.headers[to_lower(std::string(field.name_string()))] = std::string(field.value());
    return response;
  }

  Url url_;
  Options options_;
  std::atomic<bool> cancelled_ = false;
  Fd cancel_event_{::eventfd(0, EFD_CLOEXEC)};
  std::chrono::time_point<Clock, std::chrono::duration<double>> deadline_;
  asio::io_context io_{1};
  std::optional<asio::ssl::context> tls_context_;
  std::unique_ptr<Stream> stream_;  // Null while there is no connection.
};

Client::Client(Url url, Options options)
    : connection_(std::make_unique<Connection>(std::move(url), std::move(options))) {}

Client::~Client() = default;

Response Client::send(Request request) { return connection_->send(std::move(request)); }

void Client::cancel() { connection_->cancel(); }

}  // namespace crossjack::http
