// Numbers in the tests' names are those of known faults of other tools.

#include "collect/power/energy_book.h"

#include <atomic>
#include <list>
#include <random>
#include <thread>

#include "collect/power/redfish.h"
#include "collect/power/sensors.h"
#include "jobs.h"
#include "model/wire/usage_codec.h"

namespace crossjack::test {
namespace {

constexpr double rapl_range = 262143.328850;

TEST(Rapl, Fault55OneWrapIsCountedAndAGapThatCouldHideTwoIsUnknown) {
  EXPECT_NEAR(known(joules_between(262000, 100, rapl_range, 1)), 243.33, 0.01);
  EXPECT_EQ(joules_between(1000, 32000, rapl_range, 1795), std::nullopt);
  EXPECT_EQ(joules_between(100'000, 5, rapl_range, 30), std::nullopt);  // It was set back.
}

TEST(Rapl, Fault56AWrapOfUnknownRangeIsDropped) {
  EXPECT_EQ(joules_between(4000, 0.01, std::nullopt, 30), std::nullopt);
  EXPECT_EQ(joules_between(4000, 4100, std::nullopt, 30), 100);
}

void write_zone(const FakeTree& node, const std::string& zone, const std::string& name, double joules) {
  const std::string directory = "sys/class/powercap/" + zone;
  node.write({{directory + "/name", name + "\n"},
              {directory + "/max_energy_range_uj", "262143328850\n"},
              {directory + "/energy_uj", fmt::format("{:.0f}\n", std::fmod(joules, rapl_range) * 1e6)}});
}

TEST(Rapl, Fault57ZonesThatOverlapAreNotAddedUp) {
  const FakeTree node;
  const auto write_at = [&](Seconds time) {
    write_zone(node, "intel-rapl:0", "package-0", 100 * time);
    write_zone(node, "intel-rapl:0:0", "core", 70 * time);
    write_zone(node, "intel-rapl:0:1", "dram", 10 * time);
    write_zone(node, "intel-rapl:1", "psys", 140 * time);
    write_zone(node, "intel-rapl-mmio:0", "package-0", 100 * time);
  };
  write_at(0);
  NodeMeter meter({.meters = {"cray", "rapl"}}, node.path(), [] { return t0; });
  EXPECT_FALSE(meter.take(t0));
  write_at(10);
  EXPECT_NEAR(meter.take(t0 + 10).value_or(NodeMeter::Metered{}).joules, 1100, 1e-6);
  EXPECT_FALSE(meter.take(t0 + 20));  // A counter that stands still is no meter.
}

TEST(Bmc, Fault58ZeroWattsIsUnknownAndATrueReadingCountsWhateverItsState) {
  EXPECT_EQ(parse_bmc_watts("Instantaneous power reading: 0 Watts\nPower reading state is: deactivated\n"),
            std::nullopt);
  EXPECT_EQ(parse_bmc_watts("Instantaneous power reading: 212 Watts\nPower reading state is: deactivated\n"),
            212);
  EXPECT_THAT(error_of([] { parse_bmc_watts("DCMI request failed"); }), HasSubstr("DCMI request failed"));
}

TEST(Bmc, Fault59AChassisOfSeveralNodesSaysSo) {
  const std::map<std::string, std::string> service{
      {"/redfish/v1/", R"({"Chassis": {"@odata.id": "/redfish/v1/Chassis"}})"},
      {"/redfish/v1/Chassis",
       R"({"Members": [{"@odata.id": "/redfish/v1/Chassis/fan"}, {"@odata.id": "/redfish/v1/Chassis/1"},
                                              {"@odata.id": "https://elsewhere/redfish/v1/Chassis/2"}]})"},
      {"/redfish/v1/Chassis/fan", "{}"},
      {"/redfish/v1/Chassis/1",
       R"({"EnvironmentMetrics": {"@odata.id": "/redfish/v1/E"}, "Links": {"ComputerSystems": [1, 2, 3, 4]}})"},
      {"/redfish/v1/E", R"({"PowerWatts": {"Reading": 1600}})"}};
  const auto power = Redfish([&](const std::string& path) { return service.at(path); }, "").read();
  EXPECT_EQ(ratio(power.watts, power.nodes), 400);
}

TEST(PowerIntegral, AReadingStandsUntilTheNextOrUntilItIsTooOld) {
  PowerIntegral integral;
  integral.note(100, t0, 30);
  EXPECT_EQ(integral.take(t0 + 1), std::nullopt);
  integral.note(300, t0 + 11, 30);
  EXPECT_EQ(integral.take(t0 + 21), 4000);
  EXPECT_EQ(integral.take(t0 + 60), std::nullopt);
}

TEST(Hwmon, MetersWithinMetersAreCountedOnce) {
  const FakeTree node;
  int number = 0;
  for (const auto& [label, watts] :
       {std::pair("Module Power Socket 0", 500), std::pair("Grace Power Socket 0", 120),
        std::pair("CPU Power Socket 0", 90)}) {
    const std::string chip = fmt::format("sys/class/hwmon/hwmon{}/", number++);
    node.write({{chip + "name", "power_meter\n"},
                {chip + "device/name", "power_meter\n"},
                {chip + "device/power1_oem_info", label},
                {chip + "device/power1_average", fmt::format("{}000000\n", watts)}});
  }
  EXPECT_EQ(hwmon_node_watts(Dir(node.path())), 500);
  EXPECT_EQ(hwmon_cpu_watts(Dir(node.path())), 120);
}

class AcpiMeter {
 public:
  explicit AcpiMeter(EnergyOptions options) {
    set_watts(options.agent ? 250 : 0);
    options.meters = {"hwmon"};
    options.meter_interval = 0.001;
    meter_ = std::make_unique<NodeMeter>(options, tree_.path(), [clock = clock_] {
      ++clock->looks;
      return clock->now.load();
    });
  }

  void set_watts(int watts) const {
    tree_.write({{"new", fmt::format("{}\n", watts * 1'000'000)}});
    std::filesystem::rename(tree_.path() + "/new", tree_.path() + "/sys/class/hwmon/hwmon0/power1_average");
  }

  // What it gives once so much time has passed, and it has had several turns.
  [[nodiscard]] Figure watts_after(Seconds time,
                                   const std::function<bool(Figure)>& is_awaited = nullptr) const {
    clock_->now = clock_->now + time;
    const auto watts = [&] { return meter_->sensors(Dir()).back().watts; };
    for (const int until = clock_->looks + 30; clock_->looks < until; std::this_thread::yield()) continue;
    for (const int until = clock_->looks + 100'000;
         is_awaited && !is_awaited(watts()) && clock_->looks < until;)
      std::this_thread::yield();
    return watts();
  }

 private:
  struct SharedClock {
    std::atomic<Timestamp> now = t0;
    std::atomic<int> looks = 0;
  };

  FakeTree tree_{{"sys/class/hwmon/hwmon0/name", "power_meter\n"}};
  std::shared_ptr<SharedClock> clock_ = std::make_shared<SharedClock>();
  std::unique_ptr<NodeMeter> meter_;
};

TEST(Hwmon, AMeterThatKeepsFailingIsLeftAloneForEverLonger) {
  const AcpiMeter meter({});
  EXPECT_EQ(meter.watts_after(0), std::nullopt);
  EXPECT_EQ(meter.watts_after(16 * minute), std::nullopt);
  meter.set_watts(250);
  EXPECT_EQ(meter.watts_after(59 * minute), std::nullopt);
  EXPECT_EQ(meter.watts_after(2 * minute), 250);
}

TEST(Hwmon, IsNotReadWhileTheNodesAgentPassesOnItsPower) {
  const auto has_agent = std::make_shared<std::atomic<bool>>(true);
  const AcpiMeter meter({.agent = [has_agent] { return ChassisPower{*has_agent ? Figure(200) : Figure()}; }});
  EXPECT_EQ(meter.watts_after(0), std::nullopt);
  *has_agent = false;
  EXPECT_EQ(meter.watts_after(0, &Figure::has_value), 250);
}

// Eight CPUs that draw 80 W when idle and 20 W more for each that is busy, and one GPU.
class MeteredNode {
 public:
  struct Running {
    NodeUsage usage;
    DeviceShare device_share;
    double busy;
    Seconds cpu_seconds = 0;
  };

  explicit MeteredNode(bool whole_node_meter, Seconds longest_gpu_span = 1000)
      : meter_(whole_node_meter ? "cray" : "rapl"), longest_gpu_span_(longest_gpu_span) {
    write_files();
    restart();
  }

  void restart() {
    if (book_) earlier_ = totals();
    gpus_.emplace(longest_gpu_span_);
    book_.emplace(EnergyOptions{.meters = {meter_}, .idle_watts = 80}, tree_.path(), [] { return t0; });
    for (Running& job : jobs) job.device_share = {.was_running = true};
    sample();
  }

  Running& start(double cpus, double busy, bool with_gpu = false) {
    Running& job = jobs.emplace_back(Running{{.key = {.inode = ++started_}, .started_at = now_}, {}, busy});
    job.usage.tally.stats["cpus"] = {cpus};
    if (with_gpu) job.usage.gpus.push_back({{"GPU-a"}, evidence::cgroup});
    return job;
  }

  void pass(Seconds time) {
    now_ += time;
    double busy = system_busy;
    for (Running& job : jobs) {
      busy += job.busy;
      job.cpu_seconds += job.busy * time;
    }
    busy_seconds_ += busy * time;
    host_joules += (80 + 20 * busy) * time;
    gpu_joules += gpu_watts * time;
    write_files();
  }

  // Of all jobs, or only of one.
  void sample(const Running* only = nullptr) {
    std::vector<Tenant> tenants;
    for (Running& job : jobs) tenants.push_back({job.usage, job.device_share});
    GpuReading gpu{.gpu = {"GPU-a"}, .card = "GPU-a"};
    gpu.reading["gpu_energy_joules"] = gpu_joules;
    if (!gpus_ || !book_) return;
    gpus_->take({now_, {gpu}}, tenants);
    book_->settle(now_, *gpus_, tenants);
    for (Running& job : jobs) {
      if (only != nullptr && only != &job) continue;
      job.usage.tally.stats["cpu_seconds"] = {job.cpu_seconds};
      book_->charge({job.usage, job.device_share});
    }
    if (only == nullptr) book_->close();
  }

  // The meter is read, while the driver has not answered yet.
  void settle_alone() {
    std::vector<Tenant> tenants;
    for (Running& job : jobs) tenants.push_back({job.usage, job.device_share});
    if (gpus_ && book_) book_->settle(now_, *gpus_, tenants);
  }

  void end_oldest() {
    sample(&jobs.front());
    of_ended_ += jobs.front().usage.tally.value("energy_joules").value_or(0);
    jobs.pop_front();
  }

  [[nodiscard]] double of_jobs() const {
    double sum = of_ended_;
    for (const Running& job : jobs) sum += job.usage.tally.value("energy_joules").value_or(0);
    return sum;
  }

  // All that was counted, and the part that went to no job.
  [[nodiscard]] std::pair<double, double> totals() const {
    if (!gpus_ || !book_) return {};
    return {earlier_.first + book_->ledger().joules() + gpus_->joules(),
            earlier_.second + book_->ledger().unallocated_joules() + gpus_->unallocated_joules()};
  }

  std::list<Running> jobs;
  double system_busy = 0;
  double gpu_watts = 0;
  double host_joules = 0;
  double gpu_joules = 0;

 private:
  void write_files() const {
    tree_.write(
        {{"proc/stat",
          fmt::format("cpu  {:.0f} 0 0 9 9 0 0\ncpu0\ncpu1\ncpu2\ncpu3\ncpu4\ncpu5\ncpu6\ncpu7\nintr 1\n",
                      busy_seconds_ * 100)},
         {"sys/cray/pm_counters/energy", fmt::format("{:.0f} J 1 us\n", host_joules + gpu_joules)}});
    write_zone(tree_, "intel-rapl:0", "package-0", host_joules + 250'000);
  }

  FakeTree tree_;
  std::string meter_;
  Seconds longest_gpu_span_;
  Timestamp now_ = t0;
  Seconds busy_seconds_ = 0;
  std::uint64_t started_ = 0;
  std::optional<GpuBook> gpus_;
  std::optional<EnergyBook> book_;
  std::pair<double, double> earlier_;
  double of_ended_ = 0;
};

TEST(EnergyBook, IdlePowerGoesByAllocationTheRestByUseAndAGpuToItsHolderOnce) {
  for (const bool includes_gpu : {false, true}) {
    MeteredNode node(includes_gpu);
    node.gpu_watts = 300;
    node.system_busy = 0.5;
    const NodeUsage& lazy = node.start(4, 0, true).usage;
    const NodeUsage& busy = node.start(2, 2).usage;
    node.pass(10);
    node.sample();
    EXPECT_NEAR(known(lazy.tally.value("power_watts")), 40 + 300, 1e-3);
    EXPECT_NEAR(known(lazy.tally.value("metered_joules")), 400, 1e-3);
    EXPECT_NEAR(known(busy.tally.value("power_watts")), 20 + 40, 1e-3);
    EXPECT_NEAR(node.totals().second, (20 + 10) * 10, 1e-3);
  }
}

TEST(EnergyBook, AnUnconfinedJobsReportHasTheIdlePowerOfTheCpusThatSlurmGaveIt) {
  MeteredNode node(false);
  const std::array given{1.0, 5.0};
  for (const double cpus : given) node.start(cpus, 1).usage.tally.stats["cpus"].reset();
  for (int turn = 0; turn < 20; ++turn) {
    node.pass(30);
    node.sample();
  }
  for (const double cpus : given) {
    NodeUsage usage = steady_usage("7", "n1", {t0, t0 + 600}, 1);
    const NodeUsage measured = node.jobs.front().usage;
    node.jobs.pop_front();
    usage.tally.stats["metered_joules"] = measured.tally.stats["metered_joules"];
    std::tie(usage.idle_guess, usage.meters) = std::tie(measured.idle_guess, measured.meters);
    Job job = job_of("7", {finished_run("7", 600, cpus)}, {wire::decode_copy(wire::encode_copy(usage))});
    EXPECT_NEAR(known(report_job(job).energy.watt_hours) * 6, 10 * cpus + 20, 1e-3);
    EXPECT_EQ(report_job(job).energy.method, "meter");
    job.parts[0][0].node_size.cpus = 4;  // Slurm counts cores.
    EXPECT_NEAR(known(report_job(job).energy.watt_hours) * 6, 20 * std::min(4.0, cpus) + 20, 1e-3);
  }
}

TEST(EnergyBook, GpusThatAnswerLateOrHangAreStillNotCountedTwice) {
  MeteredNode node(true, 17);
  node.start(4, 2, true);
  for (int turn = 0; turn < 40; ++turn) {
    node.gpu_watts = turn % 2 == 0 && turn < 30 ? 1200 : 200;
    for (int wait = 0; wait < (turn == 20 ? 400 : 1); ++wait) {
      node.pass(5);
      node.settle_alone();
    }
    node.pass(0.125);
    node.sample();
  }
  for (int turn = 0; turn < 10; ++turn) {
    node.pass(5);
    node.sample();
  }
  EXPECT_NEAR(node.of_jobs() + node.totals().second, node.host_joules + node.gpu_joules, 1);
}

TEST(EnergyBook, JobsPlusTheUnallocatedRestEqualTheMeter) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto up_to = [&](unsigned most) { return static_cast<double>(random() % (most + 1)); };
    MeteredNode node(seed % 2 == 1);
    double unseen = 0;     // By a meter.
    double estimated = 0;  // In place of some of that.
    for (int step = 0; step < 120; ++step) {
      node.system_busy = up_to(2) / 4;
      node.gpu_watts = up_to(400);
      for (auto& job : node.jobs) job.busy = up_to(4) / 4;
      const double event = up_to(19);
      const auto [host_before, gpu_before, counted_before] =
          std::tuple(node.host_joules, node.gpu_joules, node.totals().first);
      node.pass(event == 0 ? 900 : 1 + up_to(59));
      if (event == 1) {
        unseen += node.host_joules - host_before + node.gpu_joules - gpu_before;
        node.restart();
        continue;
      }
      if (event < 6 && !node.jobs.empty()) node.end_oldest();
      node.sample(event > 15 && !node.jobs.empty() ? &node.jobs.back() : nullptr);
      if (event == 0 && seed % 2 == 0) {  // RAPL may have wrapped twice, so the model stood in.
        unseen += node.host_joules - host_before;
        estimated += node.totals().first - counted_before - (node.gpu_joules - gpu_before);
      }
      if (event >= 6 && event < 12 && node.jobs.size() < 6) node.start(1 + up_to(2), 0, up_to(2) == 0);
      // What is pooled or owed when an agent dies is in nobody's total, so the books are closed for that.
      if (event > 15) node.sample();
    }
    const auto [counted, unallocated] = node.totals();
    EXPECT_GT(node.host_joules, rapl_range);
    EXPECT_NEAR(node.of_jobs() + unallocated, counted, 1e-3);
    EXPECT_NEAR(counted - estimated, node.host_joules + node.gpu_joules - unseen, 1);
    EXPECT_GT(std::min(unallocated, node.of_jobs()), 0);
  }
}

}  // namespace
}  // namespace crossjack::test
