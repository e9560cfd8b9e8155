#include "fleet.h"

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <csignal>
#include <iostream>
#include <thread>

#include "base/net/stream.h"
#include "base/os/clock.h"
#include "base/os/host.h"
#include "base/os/terminal.h"
#include "node.h"

namespace crossjack {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using beast::error_code;

constexpr unsigned model_count = 31;
constexpr int starting_at_once = 4;
constexpr Seconds connect_timeout = 10;
constexpr Seconds exchange_timeout = 30;

std::chrono::microseconds microseconds(Seconds duration) {
  return std::chrono::microseconds(std::llround(std::ceil(duration * 1e6)));
}

struct Tallies {
  std::vector<Seconds> latencies;  // Of the reports that were taken.
  std::size_t bytes = 0;
  int failures = 0;
  int finished_jobs = 0;
};

struct Fleet {
  const SiteKey& key;
  const Schedule& schedule;
  tcp::endpoint server;
  std::optional<asio::ssl::context> tls;  // It trusts any certificate, which spares only the agents work.
  std::deque<NoisyJob> models;
  std::minstd_rand random{1};
  asio::io_context io{1};
  Tallies tallies;
  // How many agents have had all their jobs taken under the latest challenge, and when that was all of them.
  std::string challenge;
  int heard = 0;
  Figure whole_at;
};

// Delivers a node's news as Uplink does: over a connection that stays open, from an address of its own, twice
// if it has to learn the challenge, and with the same pauses after a failure.
class SimulatedAgent {
 public:
  SimulatedAgent(Fleet& fleet, int number, std::function<void()> on_first_report)
      : fleet_(fleet),
        number_(number),
        node_(fleet.schedule, fleet.models, number, wall_time()),
        on_first_report_(std::move(on_first_report)) {
    sample();
  }

 private:
  void sample() {
    const Timestamp now = wall_time();
    sample_timer_.expires_after(microseconds(node_.advance(now) - now));
    sample_timer_.async_wait([this](error_code /*error*/) { sample(); });
    if (!is_busy_) deliver();
  }

  void deliver() {
    is_busy_ = node_.has_news();
    if (!is_busy_) return;
    report_ = node_.report(wall_time());
    began_ = uptime();
    was_challenged_ = false;
    exchange();
  }

  void exchange() {
    wire::Message& message = report_.message;
    std::tie(message.challenge, message.sender) = std::tie(challenge_, sender_);
    message.sequence = ++sequence_;
    message.sent_at = wall_time();
    request_ = {beast::http::verb::post, std::string(wire::message_path), 11, wire::encode_message(message)};
    signature_ = fleet_.key.sign(SiteKey::Purpose::message, request_.body());
    request_.set(signature_header, signature_);
    request_.set(beast::http::field::host, "localhost");
    request_.set(beast::http::field::content_type, "application/x-protobuf");
    request_.prepare_payload();
    is_reused_ = stream_.has_value();
    is_reused_ ? send() : connect();
  }

  void allow(Seconds duration) {
    link_timer_.expires_after(microseconds(duration));
    link_timer_.async_wait([this](error_code error) {
      if (error) return;
      is_reused_ = false;
      stream_ ? stream_->close() : socket_.close();
    });
  }

  void connect() {
    constexpr std::uint32_t first_address = 0x7f010001;  // 127.1.0.1
    stream_.reset();
    socket_ = tcp::socket(fleet_.io, tcp::endpoint(asio::ip::address_v4(first_address + number_), 0));
    allow(connect_timeout);
    socket_.async_connect(fleet_.server, [this](error_code error) {
      if (error) return fail();
      stream_.emplace(std::move(socket_), fleet_.tls ? fleet_.tls->native_handle() : nullptr,
                      http::Stream::Side::client);
      if (fleet_.tls) stream_->skip_slow_key_exchanges();
      send();
    });
  }

  void send() {
    if (!stream_) return fail();
    allow(exchange_timeout);
    beast::http::async_write(*stream_, request_, [this](error_code error, std::size_t bytes) {
      fleet_.tallies.bytes += bytes;
      if (error || !stream_) return take_reply(error);
      response_ = {};
      buffer_.clear();
      beast::http::async_read(*stream_, buffer_, response_,
                              [this](error_code failure, std::size_t /*bytes*/) { take_reply(failure); });
    });
  }

  void take_reply(error_code error) {
    link_timer_.cancel();
    if (error || !response_.keep_alive()) stream_.reset();
    if (error) return std::exchange(is_reused_, false) ? connect() : fail();
    if (fleet_.key.verify(SiteKey::Purpose::receipt, signature_, std::string(response_[signature_header])))
      return succeed();
    if (response_.result_int() != 409 || std::exchange(was_challenged_, true)) return fail();
    challenge_ = std::string(response_[challenge_header]);
    exchange();
  }

  void succeed() {
    fleet_.tallies.latencies.push_back(uptime() - began_);
    fleet_.tallies.finished_jobs += report_.finished_jobs;
    if (std::exchange(fleet_.challenge, challenge_) != challenge_) {
      fleet_.heard = 0;
      fleet_.whole_at.reset();
    }
    if (report_.has_all_jobs && std::exchange(heard_under_, challenge_) != challenge_ &&
        ++fleet_.heard == fleet_.schedule.nodes)
      fleet_.whole_at = wall_time();
    node_.note_delivery();
    pause_ = 0;
    std::exchange(report_, {});
    std::exchange(request_, {});
    if (on_first_report_) asio::post(fleet_.io, std::exchange(on_first_report_, nullptr));
    deliver();
  }

  void fail() {
    ++fleet_.tallies.failures;
    pause_ = std::clamp(2 * pause_, 1.0, sample_interval);
    link_timer_.expires_after(microseconds(pause_ * std::uniform_real_distribution(0.5, 1.0)(fleet_.random)));
    link_timer_.async_wait([this](error_code /*error*/) { deliver(); });
  }

  Fleet& fleet_;
  int number_;
  SimulatedNode node_;
  std::function<void()> on_first_report_;
  asio::steady_timer sample_timer_{fleet_.io};
  asio::steady_timer link_timer_{fleet_.io};
  tcp::socket socket_{fleet_.io};  // While it connects.
  std::optional<http::Stream> stream_;
  std::string sender_ = random_hex(8);
  std::string challenge_;
  std::string heard_under_;
  std::uint64_t sequence_ = 0;
  Seconds pause_ = 0;
  bool is_busy_ = false;

  // Of the delivery in progress.
  SimulatedNode::Report report_;
  Seconds began_ = 0;
  bool was_challenged_ = false;
  bool is_reused_ = false;
  std::string signature_;
  beast::http::request<beast::http::string_body> request_;
  beast::http::response<beast::http::string_body> response_;
  beast::flat_buffer buffer_;
};

void print_tallies(Fleet& fleet) {
  Tallies tallies = std::exchange(fleet.tallies, {});
  std::ranges::sort(tallies.latencies);
  const auto or_null = [](Figure figure) { return figure ? fmt::format("{}", *figure) : "null"; };
  const auto percentile = [&](std::size_t percent) {
    const auto& all = tallies.latencies;
    return or_null(all.empty() ? Figure() : Figure(all[(all.size() - 1) * percent / 100]));
  };
  print(fmt::format(R"({{"taken": {}, "failed": {}, "finished_jobs": {}, "bytes": {}, "median_seconds": {}, )"
                    R"("p99_seconds": {}, "longest_seconds": {}, "whole_at": {}}})"
                    "\n",
                    tallies.latencies.size(), tallies.failures, tallies.finished_jobs, tallies.bytes,
                    percentile(50), percentile(99), percentile(100), or_null(fleet.whole_at)));
}

}  // namespace

void run_fleet(const http::Url& server, const SiteKey& key, const Schedule& schedule) {
  std::signal(SIGPIPE, SIG_IGN);
  Fleet fleet{key, schedule, {asio::ip::make_address_v4(server.endpoint.host), server.endpoint.port}};
  if (!fleet.server.address().is_loopback()) throw Error("the server must be on loopback");
  if (server.tls) fleet.tls.emplace(asio::ssl::context::tls_client);
  for (unsigned seed = 1; seed <= model_count; ++seed)
    fleet.models.emplace_back(schedule.started_at(), wall_time(), seed);

  // Their first reports are large, so they take turns.
  std::deque<SimulatedAgent> agents;
  int reported = 0;
  const std::function<void()> start_one = [&] {
    if (std::ssize(agents) == schedule.nodes) return;
    agents.emplace_back(fleet, static_cast<int>(agents.size()), [&] {
      if (++reported == schedule.nodes) print("ready\n");
      start_one();
    });
  };
  for (int i = 0; i < starting_at_once; ++i) start_one();

  std::thread([&] {
    for (std::string line; std::getline(std::cin, line);) asio::post(fleet.io, [&] { print_tallies(fleet); });
    std::_Exit(0);
  }).detach();
  fleet.io.run();
}

}  // namespace crossjack
