#include "base/os/log.h"

#include "support.h"

namespace crossjack::test {
namespace {

TEST(Log, OneCallSiteCannotSilenceAnotherAndWhatItDropsIsCounted) {
  const std::size_t before = dropped_log_lines();
  testing::internal::CaptureStderr();
  for (int node = 0; node < 1050; ++node) log_sparingly("{}", fmt::format("refusing n{}", node));
  log_sparingly("{}", "the store is full");
  const std::string written = testing::internal::GetCapturedStderr();
  EXPECT_THAT(written, HasSubstr("the store is full"));
  EXPECT_THAT(written, HasSubstr("1000 more lines of this kind left out so far; the last: refusing n1049"));
  EXPECT_EQ(dropped_log_lines() - before, 1000);
}

}  // namespace
}  // namespace crossjack::test
