#include "base/net/stream.h"

#include <netinet/tcp.h>
#include <openssl/err.h>

#include <boost/asio/ssl/error.hpp>

namespace crossjack::http {

bool is_loopback(const boost::asio::ip::address& address) {
  namespace ip = boost::asio::ip;
  if (!address.is_v6() || !address.to_v6().is_v4_mapped()) return address.is_loopback();
  return ip::make_address_v4(ip::v4_mapped, address.to_v6()).is_loopback();
}

Stream::Stream(Socket socket, SSL_CTX* tls, Side side) : socket_(std::move(socket)), tls_(nullptr, SSL_free) {
  boost::system::error_code error;
  socket_.set_option(boost::asio::ip::tcp::no_delay(true), error);
  // For a peer that does not read, the kernel would otherwise hold megabytes.
  const int most_unsent_bytes = 65536;
  ::setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &most_unsent_bytes,
               sizeof most_unsent_bytes);
  socket_.non_blocking(true, error);
  if (error) close();
  if (tls != nullptr) start_tls(tls, side);
}

void Stream::start_tls(SSL_CTX* tls, Side side) {
  tls_.reset(SSL_new(tls));
  if (!tls_ || SSL_set_fd(tls_.get(), socket_.native_handle()) != 1) return close();
  SSL_set_mode(tls_.get(), SSL_MODE_RELEASE_BUFFERS);
  (side == Side::server ? SSL_set_accept_state : SSL_set_connect_state)(tls_.get());
}

void Stream::skip_slow_key_exchanges() {
  SSL_set_security_callback(tls_.get(), [](const SSL* tls, const SSL_CTX* context, int use, int bits, int nid,
                                           void* other, void* extra) {
    if (use == SSL_SECOP_CURVE_SUPPORTED && (nid == NID_secp384r1 || nid == NID_secp521r1)) return 0;
    return SSL_CTX_get_security_callback(SSL_get_SSL_CTX(tls))(tls, context, use, bits, nid, other, extra);
  });
}

void Stream::close() {
  boost::system::error_code ignored;
  socket_.close(ignored);
}

Stream::Outcome Stream::tls_outcome(int result, std::size_t bytes) {
  if (result == 1) return {{}, bytes};
  const int system_error = errno;
  const int cause = SSL_get_error(tls_.get(), result);
  const auto tls_error = static_cast<int>(ERR_peek_error());
  ERR_clear_error();  // The queue is the thread's, and would be taken for the next connection's.
  if (cause == SSL_ERROR_WANT_READ) return {.awaited = Socket::wait_read};
  if (cause == SSL_ERROR_WANT_WRITE) return {.awaited = Socket::wait_write};
  if (cause == SSL_ERROR_ZERO_RETURN) return {boost::asio::error::eof};
  if (tls_error != 0) return {{tls_error, boost::asio::error::get_ssl_category()}};
  if (system_error != 0) return {{system_error, boost::system::system_category()}};
  return {boost::asio::ssl::error::stream_truncated};
}

Stream::Outcome Stream::read(boost::asio::mutable_buffer buffer) {
  if (buffer.size() == 0) return {};
  if (readable_bytes_ == 0) return {boost::asio::error::message_size};
  buffer = boost::asio::buffer(buffer, readable_bytes_);
  Outcome outcome;
  if (tls_) {
    const int result = SSL_read_ex(tls_.get(), buffer.data(), buffer.size(), &outcome.bytes);
    outcome = tls_outcome(result, outcome.bytes);
  } else {
    outcome.bytes = socket_.read_some(buffer, outcome.error);
    if (outcome.error == boost::asio::error::would_block) outcome.awaited = Socket::wait_read;
  }
  readable_bytes_ -= outcome.bytes;
  return outcome;
}

Stream::Outcome Stream::write(boost::asio::const_buffer buffer) {
  if (buffer.size() == 0) return {};
  Outcome outcome;
  if (tls_) {
    const int result = SSL_write_ex(tls_.get(), buffer.data(), buffer.size(), &outcome.bytes);
    return tls_outcome(result, outcome.bytes);
  }
  outcome.bytes = socket_.write_some(buffer, outcome.error);
  if (outcome.error == boost::asio::error::would_block) outcome.awaited = Socket::wait_write;
  return outcome;
}

}  // namespace crossjack::http
