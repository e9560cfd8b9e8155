#include <random>

#include "analysis/alerts/cancellation.h"
#include "analysis/usage/facts.h"
#include "jobs.h"
#include "model/wire/facts_codec.h"
#include "output/mail/letter.h"
#include "programs/alerts/calendar.h"
#include "programs/alerts/compat/us_holidays.h"
#include "programs/alerts/summary_reader.h"
#include "sources/jobstats/js1.h"

namespace crossjack::test {
namespace {

using alerts::Step;

alerts::Entry cancelling(alerts::Rule::Numbers minutes) {
  minutes["sampling_period_minutes"] = 15;
  return {.rule = &alerts::cancel_zero_gpu_jobs, .cluster = "lab", .numbers = std::move(minutes)};
}

const alerts::Entry first_window =
    cancelling({{"first_warning_minutes", 60}, {"second_warning_minutes", 105}, {"cancel_minutes", 120}});
const alerts::Entry sliding_window =
    cancelling({{"sliding_warning_minutes", 60}, {"sliding_cancel_minutes", 120}});

// A job that started at t0, with a card for each of these times at which it was last busy.
Report gpu_job(Seconds age, const std::vector<Figure>& last_busy = {std::nullopt}) {
  Report job;
  job.state = JobState::running;
  job.start_time = t0;
  job.elapsed_seconds = age;
  job.gpu.allocated = static_cast<double>(last_busy.size());
  for (const Figure time : last_busy)
    job.gpu.cards.push_back({.utilization = time ? 0.1 : 0,
                             .last_busy_time = time,
                             .measured_since = t0 + 1,
                             .measured_until = t0 + age});
  return job;
}

// Keeps warnings as a pass does, when every mail gets through.
struct Cron {
  alerts::Entry entry;
  std::optional<alerts::Warning> warning;

  Step pass(const Report& job, Timestamp now) {
    const alerts::Decision decision = alerts::decide(entry, job, warning, now);
    if (decision.is_void) warning.reset();
    if (decision.step == Step::second_warning && warning) warning->step = decision.step;
    if (decision.step == Step::first_warning || decision.step == Step::sliding_warning)
      warning = {decision.step, now, job.elapsed_seconds.value_or(0)};
    return decision.step;
  }

  // The minutes at which something happens, up to the cancellation.
  std::vector<std::pair<int, Step>> history(int first, const std::vector<Figure>& last_busy) {
    std::vector<std::pair<int, Step>> steps;
    for (int age = first; age < 1000; age += 15) {
      const Step step = pass(gpu_job(age * minute, last_busy), t0 + age * minute);
      if (step != Step::leave) steps.emplace_back(age, step);
      if (step == Step::cancel || step == Step::sliding_cancel) break;
    }
    return steps;
  }
};

TEST(Cancellation, KeepsTheConfiguredTimesAndGivesALateWarningItsWholeGrace) {
  using testing::Pair;
  EXPECT_THAT(
      Cron{first_window}.history(15, {std::nullopt}),
      ElementsAre(Pair(60, Step::first_warning), Pair(105, Step::second_warning), Pair(120, Step::cancel)));
  EXPECT_THAT(
      Cron{first_window}.history(300, {std::nullopt}),
      ElementsAre(Pair(300, Step::first_warning), Pair(345, Step::second_warning), Pair(360, Step::cancel)));
  EXPECT_THAT(Cron{cancelling({{"cancel_minutes", 120}})}.history(15, {std::nullopt}),
              ElementsAre(Pair(105, Step::first_warning), Pair(120, Step::cancel)));
}

TEST(Cancellation, AnEarlyBurstShieldsAJobOnlyFromTheFirstWindow) {
  using testing::Pair;
  EXPECT_THAT(Cron{first_window}.history(15, {t0 + 5 * minute}), IsEmpty());
  EXPECT_THAT(Cron{sliding_window}.history(15, {t0 + 5 * minute}),
              ElementsAre(Pair(75, Step::sliding_warning), Pair(135, Step::sliding_cancel)));
}

TEST(Cancellation, WarnsOfNoTimeThatIsYetToBeMeasured) {
  Report job = gpu_job(hour);
  job.gpu.cards[0].measured_until = t0 + hour - minute;
  for (const alerts::Entry& entry : {first_window, sliding_window})
    EXPECT_EQ(alerts::decide(entry, job, {}, t0 + hour).step, Step::leave);
}

TEST(Cancellation, GoesByTheShareOfBusyGpus) {
  alerts::Entry lenient = first_window;
  lenient.numbers["gpu_frac_threshold"] = 0.5;
  const Report half = gpu_job(hour, {t0 + 10, std::nullopt});
  EXPECT_EQ(alerts::decide(first_window, half, {}, t0 + hour).idle_gpus, 1);
  EXPECT_EQ(alerts::decide(lenient, half, {}, t0 + hour).step, Step::leave);
}

TEST(Cancellation, SparesWhatItCannotBeSureOf) {
  const alerts::Warning warned{Step::first_warning, t0 + hour, hour};
  const auto step_after = [&](const std::function<void(Report&)>& change) {
    Report job = gpu_job(3 * hour);
    change(job);
    return alerts::decide(first_window, job, warned, t0 + 3 * hour).step;
  };
  EXPECT_EQ(step_after([](Report&) {}), Step::cancel);
  EXPECT_EQ(step_after([](Report& job) { job.state = JobState::suspended; }), Step::leave);
  EXPECT_EQ(step_after([](Report& job) { job.elapsed_seconds = 1.5 * hour; }), Step::leave);
  EXPECT_EQ(step_after([](Report& job) { job.id = "42+1"; }), Step::leave);
  EXPECT_EQ(step_after([](Report& job) { job.gpu.allocated = 2; }), Step::leave);
  EXPECT_EQ(step_after([](Report& job) { job.gpu.shared = true; }), Step::leave);
  EXPECT_EQ(step_after([](Report& job) { job.gpu.cards[0].sensor_failed = true; }), Step::leave);
  EXPECT_EQ(step_after([](Report& job) { job.gpu.cards[0].utilization = 0.5; }), Step::leave);
  EXPECT_EQ(step_after([](Report& job) { job.gpu.cards[0].utilization.reset(); }), Step::leave);
  EXPECT_EQ(step_after([](Report& job) { job.gpu.cards[0].measured_since = t0 + 10 * minute; }), Step::leave);
  EXPECT_EQ(step_after([](Report& job) { job.gpu.cards[0].measured_until = t0 + 2.9 * hour; }), Step::leave);
}

// A life in minutes, with work, suspension, a silent agent and passes that are missed.
struct RandomLife {
  std::mt19937 random;
  Report job = gpu_job(0);
  int idle = 0;  // Running, measured and doing nothing, since it last was not measured or did something.
  bool works = false;
  bool silent = false;
  bool suspended = false;

  void live_until(Timestamp now) {
    const auto flip = [&](bool& state) { state ^= random() % (state ? 20 : 300) == 0; };
    GpuCard& card = job.gpu.cards[0];
    const bool was_silent = silent;
    for (bool* state : {&works, &silent, &suspended}) flip(*state);
    job.state = suspended ? JobState::suspended : JobState::running;
    job.elapsed_seconds = job.elapsed_seconds.value_or(0) + (suspended ? 0 : minute);
    if (was_silent && !silent) card.measured_since = now - minute;
    if (!silent) card.measured_until = now;
    if (!silent && works && !suspended) card.last_busy_time = now;
    idle = silent || (works && !suspended) ? 0 : idle + (suspended ? 0 : 1);
  }
};

TEST(Cancellation, NeverComesUnwarnedEarlyOrWithoutMeasuredIdleness) {
  alerts::Entry both = first_window;
  both.numbers.insert(sliding_window.numbers.begin(), sliding_window.numbers.end());
  int cancelled = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    RandomLife life{std::mt19937(seed)};
    Cron cron{both};
    for (int age = 1, idle_when_heard = 0; age < 1000; ++age) {
      life.live_until(t0 + age * minute);
      if (!life.silent) idle_when_heard = life.idle;
      const Step step = life.random() % 15 == 0 ? cron.pass(life.job, t0 + age * minute) : Step::leave;
      if (step != Step::cancel && step != Step::sliding_cancel) continue;
      // The job's first two minutes need no measurement, and the last may be three minutes old.
      ASSERT_GE(idle_when_heard, 120 - 2 - 3) << seed;
      ASSERT_GE(
          known(life.job.elapsed_seconds) - cron.warning.value_or(alerts::Warning{.elapsed = 1e9}).elapsed,
          hour)
          << seed;
      ASSERT_FALSE(life.suspended) << seed;
      ++cancelled;
      break;
    }
  }
  EXPECT_GT(cancelled, 100);
}

TEST(Facts, AreOfAgentsMeasurementsOnlyWhereTheyAreWhole) {
  const crossjack::Run run = on_nodes(finished_run("7", 1000, 4, gibibyte), "n[1-2]");
  const std::vector usages{steady_usage("7", "n1", {t0, t0 + 1000}, 1, 100 * mebibyte)};
  const JobFacts whole = alerts::facts_from(run, report_of(run, usages), nullptr);
  EXPECT_EQ(whole.source, FactSource::measured);
  EXPECT_EQ(std::tuple(whole.cpu_seconds, whole.measured_cpus, whole.idle_nodes, whole.used_bytes),
            std::tuple(1000, 4, 1, 100 * mebibyte));
  const JobFacts partial = alerts::facts_from(run, report_of(run, usages, {"n2"}), nullptr);
  EXPECT_TRUE(std::isnan(partial.idle_nodes) && std::isnan(partial.cpu_seconds));
}

TEST(Facts, SurviveTheWireAndDamageToIt) {
  std::mt19937_64 random(1);
  const auto any = [&] {
    return std::array<double, 3>{unmeasured, static_cast<double>(random() % 100'000),
                                 std::ldexp(static_cast<double>(random()), -40)}[random() % 3];
  };
  for (int i = 0; i < 500; ++i) {
    const Origin origin{"lab", "ann", "", "gpu", "normal"};
    const JobFacts job{.id = ShortText("40_7"),
                       .name = ShortText("ååååååååååååå"),
                       .ended_at = static_cast<std::uint32_t>(random()),
                       .cpu_seconds = any(),
                       .gpu_percent = any(),
                       .idle_gpus = static_cast<float>(any()),
                       .state = JobState::timeout};
    std::string page;
    wire::append_facts(page, wire::encode_facts(origin, "n1", job));
    JobFacts copy;
    wire::decode_facts_page(page, [&](std::string_view own, std::string_view nodes, const JobFacts& read) {
      EXPECT_EQ(std::pair(wire::decode_origin(own), nodes), std::pair(origin, std::string_view("n1")));
      copy = read;
    });
    const auto all_of = [](const JobFacts& facts) {
      return std::tuple(facts.id.view(), facts.ended_at, figure_of(facts.cpu_seconds),
                        figure_of(facts.gpu_percent), figure_of(facts.idle_gpus), facts.state);
    };
    ASSERT_EQ(all_of(copy), all_of(job));
    ASSERT_EQ(copy.name.view(), "ååååååååååå");
    page[random() % page.size()] = static_cast<char>(random());
    ASSERT_THAT(error_of([&] { wire::decode_facts_page(page, [](auto&&...) {}); }),
                testing::AnyOf("(no error)", HasSubstr("damaged")));
  }
}

TEST(SummaryReader, AgreesWithThePlainDecoderWhateverIsChanged) {
  const std::string whole =
      R"({"nodes":{"a":{"cpus":4,"total_time":1.5,"used_memory":10,"total_memory":20,"gpu_utilization":{"0":7.5,"1":0},)"
      R"("gpu_used_memory":{"0":1},"gpu_total_memory":{"0":2}},"b":{"cpus":-1,"total_time":"x"}},"gpus":2})";
  std::mt19937 random(2);
  alerts::SummaryReader reader;
  for (int i = 0; i < 1000; ++i) {
    std::string json = whole;
    if (i > 0) json[random() % json.size()] = "{}[]\":,-.9eZ"[random() % 12];
    const std::string comment = std::string(jobstats::marker) + jobstats::encode(json);
    std::map<std::string, JobstatsSummary::Node> plain;
    std::map<std::string, JobstatsSummary::Node> fast;
    ASSERT_EQ(error_of([&] { plain = jobstats::decode(comment).value_or(JobstatsSummary{}).nodes; }),
              error_of([&] {
                if (const auto* summary = reader.read(comment)) fast = summary->nodes;
              }))
        << json;
    ASSERT_EQ(plain, fast) << json;
  }
}

TEST(Letters, NoValueBecomesMarkupOrAnotherPlaceholder) {
  constexpr std::array pieces{"<", ">", "<A1>", "<B2>", "&", "\n", "\x1b", "x", "</pre>", "<script>"};
  std::mt19937 random(3);
  for (int i = 0; i < 500; ++i) {
    std::array<std::string, 2> texts;
    for (std::string& text : texts)
      for (int n = 0; n < 6; ++n) text += pieces[random() % pieces.size()];
    std::set<std::string> unknown;
    const auto body = views::filled(texts[0], {{"A1", texts[1]}, {"B2", "secret"}}, unknown);
    ASSERT_EQ(body.html.find_first_of("<>\x1b"), std::string::npos) << body.html;
    ASSERT_EQ(body.text.find("secret") == std::string::npos, texts[0].find("<B2>") == std::string::npos)
        << body.text;
  }
}

TEST(Calendar, KnowsTheFederalHolidaysAsTheyAreObserved) {
  using namespace std::chrono;
  std::vector<unsigned> weekdays_off;
  for (sys_days date = year(2027) / 1 / 1; date < year(2028) / 1 / 1; date += days(1))
    if (const year_month_day parts(date);
        weekday(date).iso_encoding() <= 5 && alerts::is_federal_holiday(parts))
      weekdays_off.push_back(100 * unsigned{parts.month()} + unsigned{parts.day()});
  EXPECT_THAT(weekdays_off, ElementsAre(101, 118, 215, 531, 618, 705, 906, 1011, 1111, 1125, 1224, 1231));
}

TEST(Calendar, ReadsHolidaysAsTheyAreTypedAndNamesOneInDoubt) {
  const auto christmas = std::chrono::year(2026) / 12 / 25;
  for (const char* text : {"2026-12-25",
                           "\xef\xbb\xbf"
                           "Date;Name\r\n\r\n\"25.12.2026\";Christmas\r\n",
                           "25 Dec 2026 # ours\r", "12/25/2026 Christmas\n"})
    EXPECT_THAT(alerts::read_holidays(text, "file"), ElementsAre(christmas)) << text;
  EXPECT_THAT(error_of([] { alerts::read_holidays("\n01/05/2026", "file"); }),
              HasSubstr("file, line 2: '01/05/2026' may have the day first"));
  for (const char* text : {"2026-02-30", "Dec 25"})
    EXPECT_THAT(error_of([&] { alerts::read_holidays(text, "file"); }), HasSubstr("is no date")) << text;
}

}  // namespace
}  // namespace crossjack::test
