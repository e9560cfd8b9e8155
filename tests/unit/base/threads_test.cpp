#include "base/os/threads.h"

#include <latch>

#include "support.h"

namespace crossjack::test {
namespace {

TEST(Periodic, RetriesSoonAfterAnException) {
  std::latch two_turns(1);
  int turns = 0;
  const auto fail_once = [&](const std::stop_token& /*stop*/) {
    if (++turns == 1) throw std::out_of_range("no such card");
    two_turns.count_down();
  };
  const Periodic periodic({.what = "test", .exit_timeout = std::nullopt}, day, fail_once, /*retry=*/0.001);
  two_turns.wait();
}

TEST(Worker, CarriesOnAfterAnException) {
  Worker<std::string, int> worker({"test"}, [](const std::string& text) { return std::stoi(text); });
  worker.post("no number");
  ASSERT_TRUE(worker.wait(30));
  EXPECT_FALSE(worker.is_pending());
  worker.post("7");
  ASSERT_TRUE(worker.wait(30));
  EXPECT_TRUE(worker.is_pending());
  EXPECT_EQ(worker.take(), 7);
  EXPECT_EQ(worker.take(), std::nullopt);
}

TEST(Worker, OneThatIsStuckHoldsNobodyUpAndStillTakesItsLatestInput) {
  struct Progress {
    std::latch began{1};
    std::latch gate{1};
    std::promise<int> next;
  };
  const auto progress = std::make_shared<Progress>();
  auto next = progress->next.get_future();
  {
    Worker<int> worker({.what = "test", .exit_timeout = 0}, [progress](int input) {
      if (input != 1) return progress->next.set_value(input);
      progress->began.count_down();
      progress->gate.wait();
    });
    worker.post(1);
    progress->began.wait();
    worker.post(2);
    worker.post(3);
    EXPECT_FALSE(worker.wait(0.01));
  }
  progress->gate.count_down();
  EXPECT_EQ(next.get(), 3);
}

}  // namespace
}  // namespace crossjack::test
