#include "base/net/http_client.h"

#include <boost/beast/core/buffers_prefix.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include "base/text.h"

namespace crossjack::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;

// A socket as Beast's blocking calls want it. They use only the first two forms.
struct BlockingStream {
  ClientSocket& socket;

  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, beast::error_code& error) {
    const asio::mutable_buffer buffer = beast::buffers_front(buffers);
    const std::size_t bytes = socket.read_some({static_cast<char*>(buffer.data()), buffer.size()});
    error = bytes == 0 ? beast::error_code(asio::error::eof) : beast::error_code();
    return bytes;
  }
  // Each header field is a buffer, and would be a TLS record if they were not joined.
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, beast::error_code& error) {
    std::array<char, 16384> record;
    const std::size_t bytes = asio::buffer_copy(asio::buffer(record), buffers);
    socket.write({record.data(), bytes});
    error = {};
    return bytes;
  }
  std::size_t read_some(const auto& buffers);
  std::size_t write_some(const auto& buffers);
};

Response exchange(ClientSocket& socket, const beast::http::request<beast::http::string_body>& message,
                  std::size_t max_response_bytes) {
  BlockingStream stream{socket};
  beast::flat_buffer buffer;
  buffer.reserve(16384);
  beast::http::response_parser<beast::http::string_body> parser;
  parser.body_limit(max_response_bytes);
  try {
    beast::http::write(stream, message);
    beast::http::read(stream, buffer, parser);
  } catch (const beast::system_error& error) {
    socket.close();
    throw LinkFailure(error.code().message(), /*may_be_stale=*/true);
  }
  auto& reply = parser.get();
  if (!reply.keep_alive()) socket.close();
  Response response{reply.result_int(), {}, std::move(reply.body())};
  for (const auto& field : reply)
    response.headers[to_lower(std::string(field.name_string()))] = std::string(field.value());
  return response;
}

}  // namespace

Client::Client(Url url, Options options)
    : url_(std::move(url)),
      options_(std::move(options)),
      socket_(url_.text(), url_.endpoint, url_.tls,
              {options_.ca_file, options_.pins, options_.allows_plain}) {}

Response Client::send(Request request) {
  beast::http::request<beast::http::string_body> message(beast::http::string_to_verb(request.method),
                                                         url_.prefix + request.target, 11);
  message.set(beast::http::field::host, url_.authority);
  for (const auto& [name, value] : request.headers) message.set(name, value);
  message.body() = std::move(request.body);
  message.prepare_payload();

  for (bool reused = socket_.is_open();; reused = false) {
    try {
      if (!reused) socket_.connect(options_.connect_timeout, options_.timeout);
      socket_.allow(options_.timeout);
      return exchange(socket_, message, options_.max_response_bytes);
    } catch (const LinkFailure& failure) {
      if (!reused || !failure.may_be_stale()) throw Error("cannot reach {}: {}", url_.text(), failure.what());
    }
  }
}

}  // namespace crossjack::http
