#include <sys/eventfd.h>

#include "programs/agent/network/channel.h"
#include "programs/agent/remote_devices.h"
#include "support.h"

namespace crossjack::test {
namespace {

TEST(AgentChannel, AnAnswerThatIsTooLongLateOrCutIsRefused) {
  const auto fault_after = [](std::string_view sent, bool closes) {
    auto ends = network::socket_pair();
    network::Channel channel(std::move(ends.first));
    channel.allow(0.02);
    EXPECT_EQ(::write(ends.second.get(), sent.data(), sent.size()), std::ssize(sent));
    if (closes) ends.second = Fd();
    return error_of([&] { channel.receive(100); });
  };
  EXPECT_THAT(fault_after(std::string(8, '\xff'), false), testing::HasSubstr("sent too much"));
  EXPECT_THAT(fault_after("abc", false), testing::HasSubstr("did not answer in time"));
  EXPECT_THAT(fault_after("abc", true), testing::HasSubstr("has ended"));
}

TEST(AgentChannel, WaitingEndsWhenCancelled) {
  auto ends = network::socket_pair();
  const Fd cancelled(::eventfd(1, EFD_CLOEXEC));
  network::Channel channel(std::move(ends.first), cancelled.get());
  EXPECT_THAT(error_of([&] { channel.receive(100); }), testing::HasSubstr("no longer needed"));
}

TEST(RemoteDevices, TheNetworkProcessCannotPassOffWhatDcgmNeverSays) {
  GpuReading forged{.gpu = {.uuid = std::string(5000, 'x'), .model = "\x1b[2J", .minor = 3, .index = -1},
                    .card_share = 7};
  forged.reading["gpu_utilization"] = 0.5;
  forged.reading["gpu_power_watts"] = -1;
  forged.reading["cpu_seconds"] = 9;

  const GpuReading look = checked_gpus({forged}).front();

  EXPECT_EQ(look.gpu, (GpuIdentity{.uuid = std::string(128, 'x'), .model = "\\x1b[2J"}));
  EXPECT_EQ(look.card_share, 1);
  Reading expected;
  expected["gpu_utilization"] = 0.5;
  EXPECT_EQ(look.reading, expected);
  EXPECT_THROW(checked_gpus(std::vector<GpuReading>(513)), Error);
}

TEST(RemoteDevices, PowerIsNeverNegativeOrSharedByUnderOneNode) {
  const ChassisPower power = checked_power({-5, 0});
  EXPECT_EQ(power.watts, std::nullopt);
  EXPECT_EQ(power.nodes, 1);
}

}  // namespace
}  // namespace crossjack::test
