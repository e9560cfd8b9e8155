#include "schedulers/slurm/sacct_parser.h"

#include <random>

#include "base/text.h"
#include "schedulers/slurm/sacct_json.h"
#include "support.h"

namespace crossjack::test {
namespace {

struct Parsed {
  std::vector<Run> runs;
  std::vector<std::string> problems;

  slurm::RunCollector::Options options() {
    return {.source = "f",
            .on_run = [this](Run&& run) { runs.push_back(std::move(run)); },
            .on_problem = [this](const std::string& text) { problems.push_back(text); }};
  }
};

Parsed parse(std::string_view text, const slurm::TextFormat& format = {}, std::size_t piece = 1 << 20) {
  Parsed parsed;
  slurm::RunCollector collector(parsed.options());
  slurm::SacctParser parser(format, collector);
  for (std::size_t at = 0; at < text.size(); at += piece) parser.feed(text.substr(at, piece));
  parser.finish();
  collector.finish();
  return parsed;
}

Parsed parse_json(std::string_view text) {
  Parsed parsed;
  slurm::RunCollector collector(parsed.options());
  slurm::SacctJsonParser parser(collector);
  parser.feed(text);
  parser.finish();
  collector.finish();
  return parsed;
}

TEST(SacctParser, NoNameCanForgeARowOfALiveSacct) {
  const std::string name = "a|b\n\n9|9|x|1800000000|FAILED\nJobID|State\n\"";
  const std::string text =
      "JobID<>JobIDRaw<>JobName<>Submit<>State\n40_7<>47<>" + name +
      "<>1800000000<>CANCELLED by 5\n40_7.interactive<>47.interactive<>sh<>1800000000<>FAILED\n";
  for (std::size_t piece = 1; piece < text.size(); ++piece) {
    const auto [runs, problems] = parse(text, {.delimiter = "<>", .straight_from_sacct = true}, piece);
    ASSERT_EQ(runs.size(), 1);
    EXPECT_EQ(runs[0].name, name);
    EXPECT_EQ(runs[0].state, JobState::cancelled);
    EXPECT_EQ(runs[0].steps.at(0).name, "interactive");
    EXPECT_THAT(problems, IsEmpty());
  }
}

TEST(SacctParser, AnyColumnOrderDelimiterAndNameGivesTheSameRuns) {
  std::mt19937 random(11);
  const std::vector<std::string> names{"fit", "a|b",       "x,y;z", "two\nlines", "a|\n\n|b",
                                       "|",   "tab\there", "é ☃",   "1|2|3"};
  for (int round = 0; round < 500; ++round) {
    const std::string& name = names[random() % names.size()];
    std::vector<std::pair<std::string, std::string>> cells{{"JobID", "40_7"},
                                                           {"JobName", name},
                                                           {"State", "COMPLETED"},
                                                           {"Start", "2027-01-15T08:00:00Z"},
                                                           {"Elapsed", "01:00:00"},
                                                           {"NCPUS", "4"},
                                                           {"AllocTRES", "cpu=4,mem=8G,node=2"},
                                                           {"TotalCPU", "02:00:00"},
                                                           {"ExitCode", "0:0"}};
    std::shuffle(cells.begin(), cells.end(), random);
    // Nothing says where a name in the first column starts.
    if (cells.front().first == "JobName" && name.find('\n') != std::string::npos) continue;
    const std::string delimiter = std::array{"|", ",", ";", "\t", "☃", "^|^"}.at(random() % 6);
    const std::string ending = random() % 2 == 0 ? "\n" : "\r\n";
    std::vector<std::string> header;
    std::vector<std::string> row;
    for (const auto& [column, cell] : cells) {
      header.push_back(round % 2 == 0 ? column : to_lower(column));
      row.push_back(cell);
    }
    const std::string line = join(row, delimiter) + ending;
    const std::string text =
        fmt::format("My jobs{0}{0}{1}{0}{2}{0}{2}", ending, join(header, delimiter), line);
    const auto runs = parse(text).runs;
    ASSERT_EQ(runs.size(), 2) << text;
    for (const crossjack::Run& run : runs) {
      EXPECT_EQ(run.name, name) << text;
      EXPECT_EQ(std::tuple(run.id, run.ended_at, run.cpus, run.memory_bytes, run.cpu_seconds),
                std::tuple("40_7", t0 + hour, 4, 8 * gibibyte, 2 * hour))
          << text;
    }
  }
}

TEST(SacctParser, ANewlineInASubmitLineMakesOneRecord) {
  const auto [runs, problems] =
      parse("JobID|SubmitLine|State\n1|srun -c 2 bash -c a |\nb|COMPLETED\n2|srun true|FAILED\n");
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0].submission.options.at("cpus-per-task"), "2");
  EXPECT_THAT(problems, IsEmpty());
}

TEST(SacctParser, ASpreadsheetsQuotesAreTakenOff) {
  const auto [runs, problems] = parse(
      "\xef\xbb\xbf\"JobID\",\"NodeList\",\"JobName\"\r\n\"1\",\"n[1,3]\",\"say "
      "\"\"a,\r\nb\"\"\"\r\n,,\r\n2,n1,\"\"\r\n");
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(std::tuple(runs[0].node_list, runs[0].name, runs[1].name),
            std::tuple("n[1,3]", "say \"a,\nb\"", ""));
  EXPECT_THAT(problems, IsEmpty());
}

TEST(SacctParser, ABadRowIsNamedAndCostsOnlyItself) {
  const auto [runs, problems] = parse(
      "JobID|NCPUS|Start|State\n1|1|1800000000|FAILED\nsacct: error: "
      "lost\n2|x|1800000000|FAILED\n2.batch|1|1800000000|FAILED\n3|1\n"
      "4|1|soon|FAILED\n9.0|1|1800000000|FAILED\n5|1|1800000000|FAILED");
  ASSERT_EQ(runs.size(), 4);
  EXPECT_EQ(std::tuple(runs[1].cpus, runs[1].started_at), std::tuple(std::nullopt, t0));
  EXPECT_EQ(std::tuple(runs[2].cpus, runs[2].undated), std::tuple(1, true));
  EXPECT_THAT(
      problems,
      ElementsAre("f, line 3: skipping 'sacct: error: lost': it is not a job's row",
                  "f, line 4: job 2: its NCPUS is 'x', which is not a count; the rest of the row is read",
                  HasSubstr("line 6: skipping '3|1'"), HasSubstr("line 7: job 4: its Start is 'soon'"),
                  HasSubstr("line 8: skipping steps of job 9")));
}

TEST(SacctParser, ABadRowDoesNotBecomePartOfTheNameAbove) {
  const auto [runs, problems] =
      parse("JobID|JobName|NCPUS|State\n1|x|4|COMPLETED\n|y|8|FAILED\n2|a\nb|1|FAILED\n");
  EXPECT_EQ(std::tuple(runs.at(0).name, runs.at(0).state, runs.at(1).name),
            std::tuple("x", JobState::completed, "a\nb"));
  EXPECT_THAT(problems, ElementsAre(HasSubstr("line 3: skipping")));
}

TEST(SacctParser, AJobThatLosesAStepHasNoMemoryFigure) {
  const auto runs =
      parse("JobID|MaxRSS|State\n1||FAILED\n1.batch|10M|FAILED\n1.0|6x|FAILED\n2|5M|FAILED\n").runs;
  EXPECT_EQ(runs.at(0).steps.at(0).largest_task_bytes, std::nullopt);
  EXPECT_EQ(runs.at(1).steps.at(0).largest_task_bytes, 5 * mebibyte);
}

TEST(SacctParser, TextsSideBySideAreCalledAmbiguous) {
  const auto [runs, problems] = parse("JobID|JobName|Comment|State\n1|a|b|c|FAILED\n2|a|b||FAILED\n");
  EXPECT_EQ(runs.at(1).name, "a|b");
  EXPECT_THAT(problems, ElementsAre(HasSubstr("line 2: its Comment or the column beside it")));
}

TEST(SacctParser, FilesThatWereJoinedKeepEachItsOwnHeader) {
  const auto runs = parse("JobID|State|\n1|FAILED|\nState;JobID\nTIMEOUT;2\n").runs;
  EXPECT_EQ(std::tuple(runs.at(0).state, runs.at(1).state), std::tuple(JobState::failed, JobState::timeout));
}

TEST(SacctParser, TheOrderOfDayAndMonthIsLearntFromAnyRowOrAskedFor) {
  const std::string text = "JobID|Start\n1|01/02/2027 08:00Z\n";
  EXPECT_THAT(error_of([&] { parse(text); }),
              HasSubstr("f, line 2: in '01/02/2027 08:00Z' the day may come first or the month"));
  EXPECT_EQ(parse(text + "2|01/15/2027 08:00Z\n").runs.at(0).started_at, t0 - 13 * day);
  EXPECT_EQ(parse(text + "2|15/01/2027 08:00Z\n").runs.at(0).started_at, t0 + 17 * day);
}

TEST(SacctParser, WhatWasNotGatheredIsUnknown) {
  const auto run = parse(
                       "JobID|TimelimitRaw|TotalCPU|MaxRSS|State\n1|Partition_Limit|00:00:00||COMPLETED\n1.0|"
                       "|00:00:00|0|COMPLETED\n")
                       .runs.at(0);
  EXPECT_EQ(run.cpu_seconds, std::nullopt);
  EXPECT_EQ(run.time_limit_seconds, std::nullopt);
  EXPECT_EQ(run.steps.at(0).largest_task_bytes, std::nullopt);
}

TEST(SacctParser, AJobThatHasStartedIsRunningWhateverItsRecordStillSays) {
  const auto runs = parse("JobID|Start|State\n1|1800000000|PENDING\n2|Unknown|PENDING\n").runs;
  EXPECT_EQ(runs.at(0).state, JobState::running);
  EXPECT_EQ(runs.at(1).state, JobState::pending);
}

TEST(SacctParser, WhatIsNotSacctsIsRefusedWithTheCause) {
  EXPECT_THAT(error_of([] { parse("JobID|State\n" + std::string(5 << 20, 'x')); }),
              HasSubstr("longer than 4 MiB"));
  EXPECT_THAT(error_of([] { parse("1|FAILED\n"); }), HasSubstr("--columns"));
  EXPECT_THAT(error_of([] {
                parse("1|FAILED\n", {{"JobID", "User", "State"}});
              }),
              HasSubstr("no row fits the 3 columns"));
}

TEST(SacctParser, NoDamageIsFatalOrSilent) {
  const std::string header = "JobID|JobName|Start|Elapsed|AllocTRES|ReqMem|State\n";
  std::mt19937 random(5);
  for (int round = 0; round < 2000; ++round) {
    std::string row = "2|fit|2027-01-15T08:00:00|1-00:00:00|cpu=4,mem=8G|2Gc|COMPLETED";
    for (int i = 0; i < 3; ++i)
      row.replace(random() % row.size(), random() % 3, 1, "|\n\"-:9x\xff"[random() % 8]);
    const auto [runs, problems] = parse(fmt::format("{}1|a|||||FAILED\n{}\n3|c|||||FAILED\n", header, row));
    ASSERT_EQ(runs.back().id, "3") << row;
    EXPECT_TRUE(runs.size() == 3 || !problems.empty() || runs.front().name != "a") << row;
  }
}

TEST(SacctJson, TheShapesOfAllReleasesGiveOneRecord) {
  const auto job = [](const char* state, const char* limit, const char* step) {
    return parse_json(
               fmt::format(
                   R"({{"meta": {{"command": ["sacct"]}}, "errors": [{{"job_id": 9}}], "jobs": [{{"job_id": 47, "name": "}}\"]",
      "array": {{"job_id": 40, "task_id": 7}}, "state": {{"current": {0}}}, "time": {{"start": 1800000000, "end": 0, "elapsed": 5, "limit": {1}}},
      "steps": [{{"step": {{"id": {2}}}, "state": {0}}}]}}]}})",
                   state, limit, step))
        .runs;
  };
  const auto old = job(R"("RUNNING")", "60", R"("batch")");
  ASSERT_EQ(old.size(), 1);
  EXPECT_EQ(std::tuple(old[0].id, old[0].name, old[0].time_limit_seconds, old[0].steps.at(0).name),
            std::tuple("40_7", "}\"]", hour, "batch"));
  EXPECT_EQ(job(R"(["RUNNING"])", R"({"set": true, "infinite": false, "number": 60})", R"("47.batch")"), old);
  EXPECT_EQ(
      job(R"(["RUNNING"])", R"({"set": false, "infinite": true, "number": 0})", "0").at(0).time_limit_seconds,
      std::nullopt);
}

TEST(SacctJson, ADamagedJobCostsOnlyItself) {
  const auto [runs, problems] =
      parse_json("{\"jobs\": [{\"job_id\": 1},\n{\"job_id\": 2,, },\n{},\n{\"job_id\": 3},\n{\"job_id\"");
  EXPECT_EQ(runs.size(), 2);
  EXPECT_THAT(problems, ElementsAre(HasSubstr("line 2"), HasSubstr("line 3"),
                                    HasSubstr("line 5: skipping the rest: the file is cut short")));
  EXPECT_EQ(parse_json(R"({"jobs": [{"job_id": 1}}, {"job_id": 2}]})").runs.size(), 2);
  EXPECT_THAT(parse_json(R"({"jobs": [], "errors": [{"error": "down"}]})").problems,
              ElementsAre(HasSubstr("may be missing")));
  EXPECT_THAT(error_of([] { parse_json(std::string(1000, '[')); }), HasSubstr("nested more than 32"));
  EXPECT_THAT(error_of([] { parse_json("{\"nodes\": []}"); }), HasSubstr("no list of \"jobs\""));
}

}  // namespace
}  // namespace crossjack::test
