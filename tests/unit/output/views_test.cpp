#include <random>

#include "base/text.h"
#include "jobs.h"
#include "output/json/report_json.h"
#include "output/text/report_text.h"
#include "output/text/screen.h"
#include "support.h"

namespace crossjack::test {
namespace {

Report wide_job() {
  std::vector<NodeUsage> usages;
  for (int node = 1; node <= 480; ++node)
    usages.push_back(steady_usage("47", fmt::format("n{}", node), {t0, t0 + hour}, node == 77 ? 0.1 : 2,
                                  node == 200 ? gibibyte : mebibyte));
  return report_of(on_nodes(finished_run("47", hour, 2000, 1000 * gibibyte), "n[1-500]"), usages,
                   {"n499", "n500"});
}

void expect_to_fit(const std::string& text, std::size_t most_lines) {
  const auto lines = split(text, '\n');
  EXPECT_LE(lines.size(), most_lines) << text;
  for (const auto line : lines) {
    EXPECT_LE(views::width_of(line), 80) << line;
    EXPECT_EQ(printable(line), line);
  }
}

TEST(ReportText, FiveHundredNodesFitOneScreenWithTheOddOnesNamed) {
  const std::string text = views::report_text(wide_job(), {});
  expect_to_fit(text, 40);
  for (const char* part : {"\nn77 ", "\nn200 ", "n[481-498] (18 nodes)  unused",
                           "n[499-500] (2 nodes)  unknown", "Coverage 99%"})
    EXPECT_THAT(text, HasSubstr(part));
  EXPECT_GT(split(views::report_text(wide_job(), {.all = true}), '\n').size(), 480);
}

TEST(ReportText, UsersTextStaysTextAndWithinTheScreen) {
  std::mt19937 random(8);
  const std::array pieces{"\x1b[2J", "\n", "日本語",       " ",  "\xff",
                          "{}",      "%s", "\xe2\x80\xae", "\a", "long-name-long-name"};
  for (int round = 0; round < 200; ++round) {
    std::string name;
    for (auto length = random() % 40; length > 0; --length) name += pieces.at(random() % pieces.size());
    auto run = finished_run("47", 100, 2);
    run.name = run.account = run.partition = name;
    run.steps = {{.name = "0", .program = name}, {.name = "1"}};
    NodeUsage usage = steady_usage("47", "n1", {t0, t0 + 100}, 1);
    usage.tally.programs = {{name, 50, 0}};
    const Report report = report_of(run, {usage});
    expect_to_fit(views::report_text(report, {}), 60);
    EXPECT_EQ(views::report_from_json(views::report_json(report)).id, "47");
  }
}

TEST(ReportText, ColourIsOnlyPaint) {
  const Report report = report_of(finished_run("47", 100, 2), {steady_usage("47", "n1", {t0, t0 + 100}, 1)});
  std::string text = views::report_text(report, {.colour = true});
  ASSERT_THAT(text, HasSubstr("\x1b["));
  for (auto at = text.find('\x1b'); at != std::string::npos; at = text.find('\x1b'))
    text.erase(at, text.find('m', at) - at + 1);
  EXPECT_EQ(text, views::report_text(report, {}));
}

TEST(ReportText, AGapIsNotDrawnAsZero) { EXPECT_EQ(views::sparkline({0, std::nullopt, 1, 2}, 2), "▁·▄█"); }

TEST(ReportJson, TheTerminalShowsTheSameFromASummaryAsFromTheReport) {
  const Report report = wide_job();
  EXPECT_EQ(
      views::report_text(views::report_from_json(views::report_json(report, views::Detail::summary)), {}),
      views::report_text(report, {}));
  const std::string json = views::report_json(report);
  EXPECT_TRUE(views::report_json(views::report_from_json(json)) == json);
}

TEST(ReportJson, WhatIsNoReportIsRefused) {
  for (const char* text : {"", "<html>", "{}", "[1]", R"({"schema":1,"id":7})"})
    EXPECT_THAT(error_of([&] { views::report_from_json(text); }), HasSubstr("not a job report")) << text;
}

}  // namespace
}  // namespace crossjack::test
