#include "base/codec/base64.h"
#include "base/net/site_key.h"
#include "support.h"

namespace crossjack::test {
namespace {

TEST(Base64, RoundTripsEveryLengthOfPadding) {
  EXPECT_EQ(wire::to_base64("fo"), "Zm8=");
  for (std::string bytes; bytes.size() < 7; bytes += bytes.size() % 2 == 0 ? '\xff' : '\0')
    EXPECT_EQ(wire::from_base64(wire::to_base64(bytes)), bytes);
}

TEST(Base64, SkipsWhiteSpaceAndRefusesOtherFaults) {
  EXPECT_EQ(wire::from_base64(" Zm9v\r\nZg= =\n"), "foof");
  for (const char* text :
       {"Zg", "Zg=", "Zh==", "Zm9=", "Z===", "Zg=A", "Zg==Zg==", "Zm9!", "Zm9v----", "Zm9\xff"})
    EXPECT_EQ(wire::from_base64(text), std::nullopt) << text;
}

// The signatures are from Python's hmac module.
TEST(SiteKey, OnlyAKeyLongerThanABlockIsHashedFirst) {
  EXPECT_EQ(SiteKey(std::string(64, '\xe9')).sign(SiteKey::Purpose::message, "hello"),
            "25610ecb277b4f38007bb43e51c8fb3ccfec363cd552614c0920a40e3b5c682f");
  EXPECT_EQ(SiteKey(std::string(65, '\xe9')).sign(SiteKey::Purpose::message, "hello"),
            "4f98e3637678898c3293942a127c387c9106f413e4bcbecb7e9c526aac6dc07e");
}

}  // namespace
}  // namespace crossjack::test
