// Whose a card is, from the agent's readings to findings, alerts, cancellations and energy.

#include <list>
#include <numeric>
#include <random>

#include "analysis/alerts/cancellation.h"
#include "analysis/live/live.h"
#include "analysis/report/summary_use.h"
#include "analysis/usage/facts.h"
#include "collect/gpu/gpu_book.h"
#include "jobs.h"
#include "model/wire/usage_codec.h"
#include "output/json/report_json.h"

namespace crossjack::test {
namespace {

using CardNumbers = std::vector<int>;

constexpr Seconds holding_time = 4 * hour;
constexpr double watts_of_a_card = 100;

struct CardHolder {
  CardNumbers given;
  CardNumbers used;
  CardNumbers claimed;
  const char* by = evidence::cgroup;  // Null if nothing names its cards.
  NodeUsage usage;
};

// A node of four cards, whose jobs all start at t0 and still run.
class FourCards {
 public:
  static inline const CardNumbers all{0, 1, 2, 3};

  bool is_tracked = true;
  Figure known_size = 4;
  bool from_first_release = false;  // Whose agent believed a cgroup that was still being set up.
  std::list<CardHolder> jobs;

  CardHolder& add(CardNumbers given, CardNumbers used, CardNumbers claimed,
                  const char* by = evidence::cgroup) {
    NodeUsage usage = steady_usage(std::to_string(jobs.size() + 1), "n1", {t0, t0 + holding_time}, 0.9);
    usage.ended_at.reset();
    usage.complete = false;
    usage.tally.stats["processes"] = {1};
    return jobs.emplace_back(
        CardHolder{std::move(given), std::move(used), std::move(claimed), by, std::move(usage)});
  }

  void watch() {
    constexpr Seconds interval = minute;
    std::list<DeviceShare> device_shares;
    std::vector<Tenant> tenants;
    GpuSnapshot snapshot;
    for (const int number : all) snapshot.gpus.push_back(reading_of(number));
    for (CardHolder& job : jobs) {
      tenants.push_back({job.usage, device_shares.emplace_back(DeviceShare{"job_" + job.usage.raw_id})});
      if (job.by == nullptr) continue;
      GpuClaim& claim = snapshot.claims[job.usage.key] = {job.by};
      for (const int number : job.claimed) claim.uuids.push_back(fmt::format("GPU-{}", number));
      claim.is_all_cards =
          job.claimed == all && claim.evidence == std::string(evidence::cgroup) && !from_first_release;
    }
    GpuBook book(2 * interval);
    for (int turn = 0; turn * interval <= holding_time; ++turn) {
      snapshot.time = t0 + turn * interval;
      book.take(snapshot, tenants);
    }
    for (CardHolder& job : jobs) {
      job.usage = wire::decode_copy(wire::encode_copy(job.usage));
      job.usage.gpu_claim_is_checked &= !from_first_release;
    }
  }

  [[nodiscard]] Run record_of(const CardHolder& job) const {
    Run run = finished_run(job.usage.raw_id, holding_time, 1, 2 * mebibyte);
    run.state = JobState::running;
    run.ended_at.reset();
    run.recorded_at = t0 + holding_time;
    if (is_tracked) run.gpus = static_cast<double>(job.given.size());
    return run;
  }

  [[nodiscard]] Report report(const CardHolder& holder) const {
    Job job = job_of(holder.usage.raw_id, {record_of(holder)}, {holder.usage}, {}, t0 + holding_time);
    job.parts[0][0].node_size.gpus = known_size;
    return report_job(job);
  }

  // As the server's answer reaches the command that cancels.
  [[nodiscard]] bool is_warned(const CardHolder& job) const {
    const alerts::Entry entry{.rule = &alerts::cancel_zero_gpu_jobs,
                              .numbers = {{"sampling_period_minutes", 15}, {"cancel_minutes", 120}}};
    const Report seen = views::report_from_json(views::report_json(report(job)));
    return alerts::decide(entry, seen, std::nullopt, t0 + holding_time).step != alerts::Step::leave;
  }

 private:
  [[nodiscard]] GpuReading reading_of(int number) const {
    const std::string uuid = fmt::format("GPU-{}", number);
    std::vector<GpuProcess> processes;
    for (const CardHolder& job : jobs)
      if (std::ranges::count(job.used, number) > 0)
        processes.push_back({1, 30 * gibibyte, fmt::format("0::/job_{}/step_0\n", job.usage.raw_id)});
    GpuReading gpu{.gpu = {uuid, "A100", "", number, number}, .card = uuid, .source = "nvml"};
    gpu.reading["gpu_utilization"] = processes.empty() ? 0 : 0.9;
    gpu.reading["gpu_power_watts"] = watts_of_a_card;
    gpu.processes = std::move(processes);
    return gpu;
  }
};

Lines uuids_in(const Report& report) {
  Lines uuids;
  for (const GpuCard& card : report.gpu.cards) uuids.push_back(card.uuid);
  return uuids;
}

double cards_charged(const Report& report) {
  double watt_hours = 0;
  for (const GpuCard& card : report.gpu.cards) watt_hours += card.watt_hours.value_or(0);
  return watt_hours / (watts_of_a_card * holding_time / hour);
}

bool calls_a_gpu_unused(const Report& report) {
  return std::ranges::any_of(report.findings, [](const Finding& finding) {
    return finding.rule == "unused-gpu" || finding.rule == "some-unused-gpus";
  });
}

TEST(HeldCards, AHealthyJobThatWasGivenEveryCardByMistakeKeepsItsOwn) {
  FourCards node{.from_first_release = true};
  const CardHolder& job = node.add({2}, {2}, FourCards::all);
  node.watch();
  const Report report = node.report(job);
  EXPECT_EQ(report.gpu.allocated, 1);
  EXPECT_THAT(uuids_in(report), ElementsAre("GPU-2"));
  EXPECT_NEAR(known(report.gpu.utilization), 0.9, 1e-3);
  EXPECT_NEAR(known(report.energy.gpu_watt_hours), 400, 1);
  EXPECT_FALSE(report.gpu.in_doubt || calls_a_gpu_unused(report) || node.is_warned(job));
  const auto record = node.record_of(job);
  const auto heard = [](const std::string& /*node*/) { return Heard{}; };
  EXPECT_EQ(live_job_of(&record, {live_node_of(job.usage, 30, false)}, heard, t0 + holding_time).gpus, 1);
}

TEST(HeldCards, ACpuJobHasNoneAndItsNeighbourSharesNothing) {
  FourCards node{.from_first_release = true};
  const CardHolder& cpu_job = node.add({}, {}, FourCards::all);
  const CardHolder& neighbour = node.add({1}, {1}, {1});
  node.watch();
  const Report report = node.report(cpu_job);
  EXPECT_EQ(report.gpu.allocated, 0);
  EXPECT_EQ(report.energy.gpu_watt_hours, std::nullopt);
  EXPECT_THAT(report.notes, IsEmpty());
  ASSERT_TRUE(neighbour.usage.gpus.at(0).shared);
  EXPECT_FALSE(node.report(neighbour).gpu.shared);
  EXPECT_NEAR(cards_charged(node.report(neighbour)), 1, 1e-3);
}

TEST(HeldCards, WithoutACountOnlyACheckedClaimToEveryCardIsBelieved) {
  for (const bool is_old : {false, true}) {
    FourCards node{.is_tracked = false, .from_first_release = is_old};
    const CardHolder& job = node.add(FourCards::all, {0}, FourCards::all);
    node.watch();
    EXPECT_EQ(node.report(job).gpu.allocated, is_old ? Figure() : Figure(4));
    EXPECT_EQ(node.is_warned(job), !is_old);
  }
}

TEST(HeldCards, OneNodesOpenCgroupDoesNotStandForASilentNodesCards) {
  FourCards node{.from_first_release = true};
  const CardHolder& job = node.add({0, 1}, {0, 1}, FourCards::all);
  node.watch();
  auto record = on_nodes(node.record_of(job), "n[1-2]");
  record.gpus = 4;
  const Report report = report_job(job_of("1", {record}, {job.usage}, {"n2"}, t0 + holding_time));
  EXPECT_THAT(uuids_in(report), ElementsAre("GPU-0", "GPU-1"));
  EXPECT_TRUE(report.gpu.in_doubt);
}

TEST(HeldCards, ASummaryWithTooManyCardsIsNotJudged) {
  auto record = finished_run("7", holding_time);
  record.gpus = 1;
  const JobstatsSummary::Gpu idle{0, 0, 40 * gibibyte};
  const JobstatsSummary summary{
      {{"n1", {1, holding_time, mebibyte, gibibyte, {{"0", idle}, {"1", {90, gibibyte, 40 * gibibyte}}}}}}};
  Job job = job_of("7", {record});
  job.parts[0][0].summary = summary;
  const Report report = report_job(job);
  EXPECT_EQ(report.gpu.cards.size(), 1);
  EXPECT_TRUE(report.gpu.in_doubt && !calls_a_gpu_unused(report));
  EXPECT_TRUE(std::isnan(alerts::facts_from(record, &summary).idle_gpus));
}

TEST(HeldCards, AnIdleCardIsInDoubtWhileAnotherWorksForNoJob) {
  FourCards node;
  CardHolder& job = node.add({0}, {}, {0}, evidence::prolog);
  node.watch();
  EXPECT_TRUE(node.is_warned(job));
  job.usage.gpu_use_in_doubt = true;
  EXPECT_FALSE(node.is_warned(job) || calls_a_gpu_unused(node.report(job)));
}

enum class ClaimFault { none, no_claims, every_card, other_cards };

// Slurm gives each card to one job at most, and each job works on some of its own.
FourCards random_node(std::mt19937& random, ClaimFault fault) {
  const auto one_in = [&](unsigned chances) { return random() % chances == 0; };
  FourCards node{one_in(2), one_in(2) ? Figure(4) : Figure(), one_in(2)};
  std::vector<CardNumbers> given(1 + random() % 3);
  for (const int card : FourCards::all)
    if (const auto job = random() % (given.size() + 1); job < given.size()) given[job].push_back(card);
  CardNumbers misnamed = FourCards::all;
  std::shuffle(misnamed.begin(), misnamed.end(), random);
  // Where no count tells, a lone job in a cgroup that Slurm leaves open for good cannot be found out.
  const bool can_tell = node.is_tracked || node.from_first_release || given.size() > 1;
  for (const CardNumbers& own : given) {
    CardNumbers used;
    const bool uses_all = one_in(2);
    std::ranges::copy_if(own, std::back_inserter(used), [&](int /*card*/) { return uses_all || one_in(2); });
    CardHolder& job = node.add(own, used, own, fault == ClaimFault::no_claims ? nullptr : evidence::cgroup);
    if (fault == ClaimFault::every_card && can_tell && (!node.from_first_release || !one_in(3)))
      job.claimed = FourCards::all;
    if (fault != ClaimFault::other_cards) continue;
    job.by = evidence::prolog;
    for (int& card : job.claimed) card = misnamed.at(card);
  }
  node.watch();
  return node;
}

TEST(HeldCards, NoJobHasMoreThanItWasGivenAndDoubtHarmsNobody) {
  int warned = 0;
  int doubted = 0;
  for (unsigned seed = 0; seed < 120; ++seed) {
    std::mt19937 random(seed);
    const auto fault = static_cast<ClaimFault>(seed % 4);
    const FourCards node = random_node(random, fault);
    for (const CardHolder& job : node.jobs) {
      SCOPED_TRACE(fmt::format("seed {}, job {}", seed, job.usage.raw_id));
      const Report report = node.report(job);
      const auto facts = alerts::facts_from(node.record_of(job), report, nullptr);
      const auto given = static_cast<double>(job.given.size());
      const auto idle = given - static_cast<double>(job.used.size());
      const bool is_warned = node.is_warned(job);
      EXPECT_LE(report.gpu.allocated.value_or(0), given);
      EXPECT_LE(report.gpu.cards.size(), job.given.size());
      EXPECT_LE(cards_charged(report), given + 1e-3);
      EXPECT_FALSE(facts.gpus > given || facts.idle_gpus > idle || report.gpu.unused > idle);
      // With no count, a card that the first release called shared may have had shards.
      EXPECT_FALSE(report.gpu.shared && (node.is_tracked || !node.from_first_release));
      if (idle == 0 || report.gpu.in_doubt) {
        EXPECT_FALSE(is_warned || calls_a_gpu_unused(report));
      }
      if (report.gpu.in_doubt) {
        EXPECT_TRUE(std::isnan(facts.gpu_percent));
      }
      // Caution must not hide waste where all is clear.
      if (fault == ClaimFault::none && (node.is_tracked || !node.from_first_release)) {
        EXPECT_EQ(report.gpu.allocated, given);
        EXPECT_EQ(is_warned, idle > 0);
      }
      warned += is_warned ? 1 : 0;
      doubted += report.gpu.in_doubt ? 1 : 0;
    }
  }
  EXPECT_GT(std::min(warned, doubted), 10);
}

}  // namespace
}  // namespace crossjack::test
