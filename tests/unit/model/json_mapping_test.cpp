#include "model/json/mapping.h"
#include "support.h"

namespace crossjack::test {

struct Dial {
  JobState state = JobState::running;
  Figure volts;
  Figure amps;
};

}  // namespace crossjack::test

template <>
struct crossjack::views::Keys<crossjack::test::Dial> {
  static void list(auto& key, auto& dial) {
    key("state", dial.state);
    for (const auto& [name, figure] : {std::pair{"volts", &test::Dial::volts}, {"amps", &test::Dial::amps}})
      key.whole(name, dial.*figure);
  }
};

namespace crossjack::test {
namespace {

std::string read_and_written(std::string_view json) {
  std::vector<Dial> dials;
  views::JsonReader::read(views::JsonTree::parse(json, 2).view(), dials);
  return views::JsonWriter::write(dials).line();
}

TEST(JsonMapping, StatesAndKeysFromATableComeBackAsTheyWent) {
  const std::string json =
      R"([{"state":"SPECIAL_EXIT","volts":5,"amps":0.5},{"state":null,"volts":null,"amps":2}])";
  EXPECT_EQ(read_and_written(json), json + "\n");
}

TEST(JsonMapping, AValueOfAnotherTypeIsRefused) {
  for (const char* json : {"{}", R"([{"state":1}])", R"([{"volts":"5"}])", "[[[]]]", "["})
    EXPECT_THROW(read_and_written(json), views::UnexpectedJson) << json;
}

}  // namespace
}  // namespace crossjack::test
