#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>
#include <deque>
#include <functional>
#include <map>
#include <string>

namespace crossjack::http {

// Threads for handlers, of which no one address can occupy all. Only the thread of `io` calls it.
class Workers {
 public:
  static constexpr std::size_t most_waiting = 256;  // Of one address.

  struct Task {
    std::function<void()> work;  // On one of the threads,
    std::function<void()> then;  // and then on that of `io`, where both are also destroyed.
  };

  Workers(boost::asio::io_context& io, std::size_t threads)
      : io_(io), share_(threads - threads / 3), pool_(threads) {}

  // False if the address has too many waiting.
  bool add(const std::string& address, Task task);

 private:
  struct Queue {
    std::size_t started = 0;
    std::deque<Task> waiting;
  };
  using Queues = std::map<std::string, Queue>;

  void start_next(Queues::iterator queue);

  boost::asio::io_context& io_;
  std::size_t share_;
  Queues queues_;
  boost::asio::thread_pool pool_;
};

}  // namespace crossjack::http
