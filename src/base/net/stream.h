#pragma once

#include <openssl/ssl.h>

#include <array>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/core/bind_handler.hpp>
#include <boost/beast/core/buffers_prefix.hpp>
#include <limits>
#include <memory>
#include <optional>

namespace crossjack::http {

// Also for an IPv4 address in IPv6's form.
bool is_loopback(const boost::asio::ip::address& address);

// A connected socket, with or without TLS, for Beast to read and write. Asio's own TLS stream keeps 70 KiB
// of buffers even while it is idle, which is too much for 10,000 agents; here OpenSSL has the socket itself,
// and holds buffers only during a call. With TLS, the caller must ignore or block SIGPIPE.
class Stream {
 public:
  using Socket = boost::asio::ip::tcp::socket;
  using executor_type = Socket::executor_type;
  enum class Side { server, client };

  struct Outcome {
    boost::system::error_code error;
    std::size_t bytes = 0;
    std::optional<Socket::wait_type> awaited;  // If it must be tried again.
  };

  // Without a context it is plain. The first read or write makes the handshake.
  Stream(Socket socket, SSL_CTX* tls, Side side);

  // For a plain one that has read nothing yet.
  void start_tls(SSL_CTX* tls, Side side);

  // Before the handshake: of the groups that the host's OpenSSL settings allow, offers all but P-384 and
  // P-521, which cost ten times as much. It never adds one, so the handshake fails if only those are allowed.
  void skip_slow_key_exchanges();

  Socket& socket() { return socket_; }
  executor_type get_executor() { return socket_.get_executor(); }
  int descriptor() { return socket_.native_handle(); }
  SSL* tls() { return tls_.get(); }
  // Fails the operation in progress, and all later ones.
  void close();
  // Reading more than this from now on fails with `message_size`.
  void limit_reading(std::size_t bytes) { readable_bytes_ = bytes; }

  // Each makes one attempt, and never waits.
  Outcome shake_hands() { return tls_outcome(SSL_do_handshake(tls_.get()), 0); }
  Outcome read(boost::asio::mutable_buffer buffer);
  Outcome write(boost::asio::const_buffer buffer);
  // Each header field is a buffer, and would be a TLS record if they were not joined.
  template <class Buffers>
  Outcome write_joined(const Buffers& buffers) {
    thread_local std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
    return write({record.data(), boost::asio::buffer_copy(boost::asio::buffer(record), buffers)});
  }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    const boost::asio::mutable_buffer buffer = boost::beast::buffers_front(buffers);
    keep_trying([this, buffer] { return read(buffer); }, std::forward<Handler>(handler));
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    keep_trying([this, buffers] { return write_joined(buffers); }, std::forward<Handler>(handler));
  }

 private:
  Outcome tls_outcome(int result, std::size_t bytes);

  template <class Attempt, class Handler>
  void keep_trying(const Attempt& attempt, Handler handler) {
    const Outcome outcome = socket_.is_open() ? attempt() : Outcome{boost::asio::error::operation_aborted};
    if (!outcome.awaited)
      return boost::asio::post(
          get_executor(), boost::beast::bind_front_handler(std::move(handler), outcome.error, outcome.bytes));
    socket_.async_wait(*outcome.awaited, [this, attempt, handler = std::move(handler)](
                                             boost::system::error_code error) mutable {
      error ? handler(error, 0) : keep_trying(attempt, std::move(handler));
    });
  }

  Socket socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_;
  std::size_t readable_bytes_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace crossjack::http
