#include <future>

#include "base/net/quota.h"
#include "base/net/workers.h"
#include "support.h"

namespace crossjack::test {
namespace {

struct Claimant {
  Claimant(http::Quota& quota, std::string from, std::size_t amount)
      : address(std::move(from)), claim(quota, address, [this] { return gave_way = !is_busy; }) {
    was_let_in = claim.take(amount);
  }

  std::string address;
  bool is_busy = false;
  bool gave_way = false;
  bool was_let_in = false;
  http::Quota::Claim claim;
};

TEST(Quota, TheAddressThatHoldsMostGivesUpItsOldestIdleClaim) {
  http::Quota quota(10, 10);
  const Claimant modest(quota, "a", 1);
  Claimant busy(quota, "b", 3);
  busy.is_busy = true;
  const Claimant older(quota, "b", 3);
  const Claimant newer(quota, "b", 3);
  EXPECT_TRUE(Claimant(quota, "c", 2).was_let_in);
  EXPECT_TRUE(older.gave_way);
  EXPECT_FALSE(modest.gave_way || busy.gave_way || newer.gave_way);
}

TEST(Quota, AGreedyAddressCrowdsOutOnlyItself) {
  http::Quota quota(10, 8);
  const Claimant modest(quota, "a", 3);
  Claimant first(quota, "b", 7);
  first.is_busy = true;
  EXPECT_FALSE(Claimant(quota, "b", 1).was_let_in);
  first.is_busy = false;
  EXPECT_TRUE(Claimant(quota, "b", 7).was_let_in);
  EXPECT_TRUE(first.gave_way);
  EXPECT_FALSE(Claimant(quota, "b", 9).was_let_in);
  EXPECT_FALSE(modest.gave_way);
}

TEST(Workers, OneAddressCanNeitherOccupyAllNorQueueWithoutEnd) {
  boost::asio::io_context io;
  const auto running = boost::asio::make_work_guard(io);
  std::promise<void> gate;
  const std::shared_future<void> opened = gate.get_future();
  http::Workers workers(io, 3);
  std::size_t taken = 0;
  std::size_t done = 0;
  while (workers.add("greedy", {[&] { opened.wait(); }, [&] { ++done; }})) ++taken;
  EXPECT_EQ(taken, 2 + http::Workers::most_waiting);

  bool other_was_served = false;
  EXPECT_TRUE(workers.add("other", {[] {}, [&] { other_was_served = true; }}));
  io.run_one();
  EXPECT_TRUE(other_was_served);
  gate.set_value();
  while (done < taken) io.run_one();
}

}  // namespace
}  // namespace crossjack::test
