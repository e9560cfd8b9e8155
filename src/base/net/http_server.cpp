#include "base/net/http_server.h"

#include <sys/resource.h>

#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <optional>
#include <thread>

#include "base/error.h"
#include "base/net/certificate.h"
#include "base/net/quota.h"
#include "base/net/stream.h"
#include "base/net/workers.h"
#include "base/os/clock.h"
#include "base/os/log.h"
#include "base/text.h"

namespace crossjack::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using beast::error_code;

constexpr std::size_t first_read_size = 512;
constexpr std::size_t read_size = 65536;
constexpr std::size_t max_header_bytes = 8192;
constexpr std::size_t most_connections_of_an_address = 1024;

// The rest of the program needs descriptors too, for its store and its children.
std::size_t connections_allowed(const Server::Options& options) {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return options.most_connections;
  return std::min<rlim_t>(options.most_connections,
                          files.rlim_cur - std::min<rlim_t>(256, files.rlim_cur / 2));
}

struct Shared {
  Server::Options options;
  Server::Handler handler;
  std::optional<ServerCertificate> certificate;
  Quota connections{connections_allowed(options), most_connections_of_an_address};
  // Bodies come before their signatures are checked, so no one address may take all the room.
  Quota bodies{options.max_buffered_bytes, 2 * options.max_body_bytes};
  Quota replies{options.max_buffered_bytes, options.max_buffered_bytes};
  asio::io_context io{1};
  // After `io`, so that waiting work lets go of its connections while they can still close.
  Workers writers{io, options.writers};
  Workers readers{io, options.readers};
};

Response refusal(unsigned status, std::string_view reason) {
  return {status, {{"content-type", "application/json"}}, fmt::format("{{\"error\":\"{}\"}}\n", reason)};
}

std::string text_of(const asio::ip::address& address) {
  if (address.is_v6() && address.to_v6().is_v4_mapped())
    return asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string();
  return address.to_string();
}

// Each step ends by starting the next, and the connection closes when none holds it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Shared& shared, tcp::socket socket, const asio::ip::address& peer)
      : shared_(shared),
        peer_(text_of(peer)),
        is_from_loopback_(is_loopback(peer)),
        stream_(std::move(socket), nullptr, Stream::Side::server) {}

  void begin() {
    if (!shared_.certificate) return await_request(shared_.options.request_timeout);
    if (!seat_.take(1)) return;
    allow(shared_.options.request_timeout);
    stream_.socket().async_receive(asio::buffer(&first_byte_, 1), tcp::socket::message_peek,
                                   then(&Connection::choose_protocol));
  }

 private:
  using Step = std::function<void(error_code, std::size_t)>;

  // TLS begins with a handshake record, and HTTP with a letter.
  void choose_protocol(error_code error) {
    if (error || !shared_.certificate) return;
    if (first_byte_ == SSL3_RT_HANDSHAKE)
      stream_.start_tls(shared_.certificate->context(), Stream::Side::server);
    await_request(shared_.options.request_timeout);
  }

  // An idle connection holds no buffer to speak of, and a request's time runs from its first byte.
  void await_request(Seconds timeout) {
    if (!seat_.take(1)) return;
    allow(timeout);
    stream_.limit_reading(max_header_bytes - std::min(buffer_.size(), max_header_bytes));
    if (buffer_.size() > 0) return read_header({});
    stream_.async_read_some(buffer_.prepare(first_read_size),
                            [self = shared_from_this()](error_code error, std::size_t bytes) {
                              self->buffer_.commit(bytes);
                              self->read_header(error);
                            });
  }

  Step then(void (Connection::*step)(error_code)) {
    return
        [self = shared_from_this(), step](error_code error, std::size_t /*bytes*/) { (*self.*step)(error); };
  }

  void allow(Seconds duration) {
    timer_.expires_after(std::chrono::milliseconds(std::llround(duration * 1000)));
    timer_.async_wait([weak = weak_from_this()](error_code error) {
      const auto self = error ? nullptr : weak.lock();
      if (self && self->timer_.expiry() <= std::chrono::steady_clock::now()) self->give_way();
    });
  }

  // Closes the connection, unless a handler is working on its request.
  bool give_way() {
    if (!is_with_handler_) stream_.close();
    return !is_with_handler_;
  }

  void read_header(error_code error) {
    if (error) return;
    parser_.emplace().body_limit(shared_.options.max_body_bytes);
    allow(shared_.options.request_timeout);
    beast::http::async_read_header(stream_, buffer_, *parser_, then(&Connection::read_body));
  }

  void read_body(error_code error) {
    if (error || parser_->is_done()) return dispatch(error);
    const std::size_t expected = parser_->content_length().value_or(shared_.options.max_body_bytes);
    if (!body_room_.take(expected)) return write(refusal(503, "the server is busy; try again"), false);
    buffer_.reserve(std::min(expected, read_size));
    stream_.limit_reading(2 * expected + max_header_bytes);  // Chunks have headers of their own.
    beast::http::async_read(stream_, buffer_, *parser_, then(&Connection::dispatch));
  }

  void refuse(error_code error) {
    using Fault = beast::http::error;
    const bool too_large = error == Fault::body_limit || error == Fault::header_limit ||
                           error == Fault::buffer_overflow || error == asio::error::message_size;
    if (error == Fault::body_limit || (too_large && parser_->is_header_done()))
      return write(refusal(413, "the request's body is too large"), false);
    if (too_large) return write(refusal(431, "the request's header is larger than 8 KiB"), false);
    if (error.category() == error_code(Fault::bad_method).category() && error != Fault::end_of_stream)
      write(refusal(400, "the request is not HTTP"), false);
  }

  void dispatch(error_code error) {
    if (error) return refuse(error);
    auto& message = parser_->get();
    buffer_.shrink_to_fit();
    request_ = {std::string(message.method_string()),
                std::string(message.target()),
                {},
                std::move(message.body()),
                peer_};
    request_.is_tls = stream_.tls() != nullptr;
    request_.is_private = request_.is_tls || is_from_loopback_;
    for (const auto& field : message) {
      std::string& value = request_.headers[to_lower(std::string(field.name_string()))];
      value += (value.empty() ? "" : ", ") + std::string(field.value());
    }
    const auto self = shared_from_this();
    Workers& workers = request_.method == "POST" ? shared_.writers : shared_.readers;
    is_with_handler_ = workers.add(peer_, {[self, queued_at = uptime()] {
                                             self->request_.waited = uptime() - queued_at;
                                             self->response_ = self->shared_.handler(self->request_);
                                           },
                                           [self, keep_open = message.keep_alive()] {
                                             self->write(std::move(self->response_), keep_open);
                                           }});
    if (is_with_handler_) return;
    Response response = refusal(429, "too many requests from this address are waiting; try again");
    response.headers["retry-after"] = "1";
    write(std::move(response), false);
  }

  void write(Response response, bool keep_open) {
    is_with_handler_ = false;
    std::exchange(request_, {});  // Assignment would keep the body's memory.
    body_room_.release();
    // A small reply goes to the kernel at once. A huge one must still fit, and leave room for others.
    if (response.body.size() > max_header_bytes &&
        !reply_room_.take(std::min(response.body.size(), shared_.options.max_buffered_bytes / 2)))
      response = refusal(503, "the server is busy; try again");
    reply_.result(response.status);
    for (const auto& [name, value] : response.headers) reply_.set(name, value);
    reply_.keep_alive(keep_open);
    reply_.body() = std::move(response.body);
    reply_.prepare_payload();
    if (parser_->get().method() == beast::http::verb::head) reply_.body().clear();
    parser_.reset();
    allow(shared_.options.request_timeout);
    beast::http::async_write(stream_, reply_, then(&Connection::finish));
  }

  void finish(error_code error) {
    const bool keep_open = std::exchange(reply_, {}).keep_alive();
    reply_room_.release();
    if (!error && keep_open) await_request(shared_.options.idle_timeout);
  }

  Shared& shared_;
  const std::string peer_;
  const bool is_from_loopback_;
  char first_byte_ = 0;
  Stream stream_;
  asio::steady_timer timer_{shared_.io};
  Quota::Claim seat_{shared_.connections, peer_, [this] { return give_way(); }};
  Quota::Claim body_room_{shared_.bodies, peer_, [this] { return give_way(); }};
  Quota::Claim reply_room_{shared_.replies, peer_, [this] { return give_way(); }};
  beast::flat_buffer buffer_{read_size + max_header_bytes};
  std::optional<beast::http::request_parser<beast::http::string_body>> parser_;
  bool is_with_handler_ = false;  // The handler's thread then owns request_ and response_.
  Request request_;
  Response response_;
  beast::http::response<beast::http::string_body> reply_;
};

}  // namespace

class Server::Listener {
 public:
  Listener(const Options& options, Handler handler) : shared_{options, std::move(handler)} {
    if (!options.certificate_file.empty() || !options.key_file.empty()) {
      shared_.certificate.emplace(options.certificate_file, options.key_file,
                                  options.pinned_certificate_file);
    } else if (!options.pinned_certificate_file.empty()) {
      shared_.certificate.emplace(options.pinned_certificate_file, options.pinned_certificate_file);
    }
    const auto& [host, port] = options.listen;
    try {
      const auto addresses =
          tcp::resolver(shared_.io).resolve(host, std::to_string(port), tcp::resolver::numeric_service);
      acceptor_ = tcp::acceptor(shared_.io, addresses.begin()->endpoint());
    } catch (const beast::system_error& error) {
      throw Error("cannot listen on {}:{}: {}; choose another address or port with --listen", host, port,
                  error.code().message());
    }
    port_ = acceptor_.local_endpoint().port();
    accept();
    thread_ = std::jthread([this] {
      while (!attempt("serve a connection", [&] { shared_.io.run(); })) continue;
    });
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { shared_.io.stop(); }

  [[nodiscard]] std::uint16_t port() const { return port_; }

 private:
  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (!error) {
        const auto peer = socket.remote_endpoint(error).address();
        if (!error) std::make_shared<Connection>(shared_, std::move(socket), peer)->begin();
        return accept();
      }
      log_sparingly("cannot accept a connection: {}", error.message());
      pause_.expires_after(std::chrono::milliseconds(100));
      pause_.async_wait([this](error_code /*error*/) { accept(); });
    });
  }

  Shared shared_;
  tcp::acceptor acceptor_{shared_.io};
  asio::steady_timer pause_{shared_.io};
  std::uint16_t port_ = 0;
  std::jthread thread_;
};

Server::Server(const Options& options, Handler handler)
    : listener_(std::make_unique<Listener>(options, std::move(handler))) {}

Server::~Server() = default;

std::uint16_t Server::port() const { return listener_->port(); }

}  // namespace crossjack::http
