#include "base/net/http_client.h"

#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <optional>

#include "base/error.h"
#include "base/net/authorities.h"
#include "base/text.h"

namespace crossjack::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;

std::chrono::milliseconds milliseconds(Seconds duration) {
  return std::chrono::milliseconds(std::llround(duration * 1000));
}

}  // namespace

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
    for (bool reused = socket_.socket().is_open();; reused = false) {
      try {
        if (!reused) connect();
        socket_.expires_after(milliseconds(options_.timeout));
        return tls_ ? exchange(*tls_, message) : exchange(socket_, message);
      } catch (const beast::system_error& error) {
        const long verdict = tls_ ? SSL_get_verify_result(tls_->native_handle()) : X509_V_OK;
        socket_.close();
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
    asio::post(io_, [this] { socket_.close(); });
  }

 private:
  // Beast has time limits only on its asynchronous calls. This waits for one of them.
  template <class Start>
  void await(Start start) {
    beast::error_code result = asio::error::operation_aborted;
    if (!cancelled_) start([&result](beast::error_code error, auto&&... /*unused*/) { result = error; });
    io_.restart();
    io_.run();
    if (result) throw beast::system_error(result);
  }

  void connect() {
    tls_.reset();
    const auto& [host, port] = url_.endpoint;
    const auto addresses =
        tcp::resolver(io_).resolve(host, std::to_string(port), tcp::resolver::numeric_service);
    socket_.expires_after(milliseconds(options_.connect_timeout));
    await([&](auto done) { socket_.async_connect(addresses, done); });
    socket_.socket().set_option(tcp::no_delay(true));
    if (!tls_context_) return;
    SSL* const session = tls_.emplace(socket_, *tls_context_).native_handle();
    SSL_set1_host(session, host.c_str());
    SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
             const_cast<char*>(host.c_str()));
    socket_.expires_after(milliseconds(options_.timeout));
    await([&](auto done) { tls_->async_handshake(asio::ssl::stream_base::client, done); });
  }

  template <class Stream>
  Response exchange(Stream& stream, const beast::http::request<beast::http::string_body>& message) {
    await([&](auto done) { beast::http::async_write(stream, message, done); });
    beast::flat_buffer buffer;
    buffer.reserve(16384);
    beast::http::response_parser<beast::http::string_body> parser;
    parser.body_limit(options_.max_response_bytes);
    await([&](auto done) { beast::http::async_read(stream, buffer, parser, done); });
    auto& reply = parser.get();
    if (!reply.keep_alive()) socket_.close();
    Response response{reply.result_int(), {}, std::move(reply.body())};
    for (const auto& field : reply)
      response.headers[to_lower(std::string(field.name_string()))] = std::string(field.value());
    return response;
  }

  Url url_;
  Options options_;
  std::atomic<bool> cancelled_ = false;
  asio::io_context io_{1};
  beast::tcp_stream socket_{io_};
  std::optional<asio::ssl::context> tls_context_;
  std::optional<asio::ssl::stream<beast::tcp_stream&>> tls_;
};

Client::Client(Url url, Options options)
    : connection_(std::make_unique<Connection>(std::move(url), std::move(options))) {}

Client::~Client() = default;

Response Client::send(Request request) { return connection_->send(std::move(request)); }

void Client::cancel() { connection_->cancel(); }

}  // namespace crossjack::http
