#include "base/csv.h"

#include "support.h"

namespace crossjack::test {
namespace {

TEST(Csv, QuotesHoldSeparatorsAndQuotes) {
  EXPECT_THAT(csv_cells(" a , \"b,\"\"c\"\"\" ,,\"d,\"\r", ',', ""), ElementsAre("a", "b,\"c\"", "", "d,"));
}

TEST(Csv, AStrayQuoteIsText) {
  EXPECT_THAT(csv_cells("5\" disk;\"open;", ';', ""), ElementsAre("5\" disk", "\"open", ""));
}

TEST(Csv, ARunOfBlanksIsOneSeparator) {
  EXPECT_THAT(split_cells("  7   \"a b\" x \r", ' '), ElementsAre("7", "\"a b\"", "x"));
}

}  // namespace
}  // namespace crossjack::test
