// Numbers in the tests' names are those of known faults of other tools.

#include "collect/gpu/gpu_book.h"

#include <list>

#include "collect/gpu/amdgpu.h"
#include "collect/gpu/dcgm.h"
#include "model/gpu_models.h"
#include "model/wire/usage_codec.h"
#include "schedulers/slurm/node/gres.h"
#include "support.h"

namespace crossjack::test {
namespace {

GpuReading card(const std::string& uuid, int minor, Figure busy, std::vector<GpuProcess> processes = {}) {
  GpuReading gpu{.gpu = {uuid, "A100", "", minor},
                 .card = uuid,
                 .device = fmt::format("nvidia{}", minor),
                 .processes = std::move(processes),
                 .source = "nvml"};
  gpu.reading["gpu_utilization"] = busy;
  gpu.reading["gpu_power_watts"] = 100;
  gpu.reading["gpu_memory_used_bytes"] = 12 * gibibyte;
  return gpu;
}

GpuReading slice_of(const std::string& parent, const std::string& uuid, int instance, double share) {
  GpuReading gpu = card(uuid, 0, std::nullopt);
  gpu.device = fmt::format("nvidia-caps/nvidia-cap{}", instance);
  std::tie(gpu.card, gpu.card_share, gpu.gpu.instance) = std::tuple(parent, share, instance);
  return gpu;
}

GpuProcess process_of(const std::string& job, Bytes memory = gibibyte) {
  return {1, memory, fmt::format("0::/slurm/job_{}/step_0/user\n", job)};
}

class GpuNode : public testing::Test {
 protected:
  NodeUsage& start(const std::string& id, std::vector<std::string> given = {}, double processes = 1) {
    auto& [usage, device_share] =
        jobs_.emplace_back(NodeUsage{.key = {.job = id}, .raw_id = id, .started_at = now_},
                           DeviceShare{fmt::format("slurm/job_{}", id)});
    usage.tally.stats["processes"] = {processes};
    if (!given.empty()) claims_[usage.key] = {evidence::cgroup, std::move(given)};
    return usage;
  }

  // A snapshot now, and one after each of so many turns of five seconds.
  void watch(const std::vector<GpuReading>& gpus, int turns = 2) {
    std::vector<Tenant> tenants;
    for (auto& [usage, device_share] : jobs_) tenants.push_back({usage, device_share});
    for (int turn = 0; turn <= turns; ++turn) book_.take({now_ += turn == 0 ? 0 : 5, gpus, claims_}, tenants);
  }

  static Figure busy(const NodeUsage& usage, std::size_t gpu = 0) {
    return usage.gpus.at(gpu).tally.stats["gpu_utilization"].value_or(Stat{}).mean();
  }
  static double joules(const NodeUsage& usage) {
    return known(usage.gpus.at(0).tally.value("gpu_energy_joules"));
  }

  Timestamp now_ = t0;
  GpuBook book_{17};
  std::list<std::pair<NodeUsage, DeviceShare>> jobs_;
  std::map<UsageKey, GpuClaim> claims_;
};

TEST_F(GpuNode, Fault8ALeftOverCgroupIsNotCharged) {
  const NodeUsage& old = start("41", {"GPU-a"}, 0);
  const NodeUsage& live = start("42", {"GPU-a"});
  watch({card("GPU-a", 0, 0.9, {process_of("42")})});
  EXPECT_EQ(busy(old), std::nullopt);
  EXPECT_EQ(joules(live), 1000);
  EXPECT_FALSE(live.gpus[0].shared);
}

TEST_F(GpuNode, Faults9And21AJobWithNoProcessOfItsOwnHoldsItsIdleCard) {
  const NodeUsage& job = start("42", {"GPU-a"}, 0);
  watch({card("GPU-a", 0, 0)});
  EXPECT_EQ(busy(job), 0);
  EXPECT_EQ(joules(job), 1000);
}

TEST_F(GpuNode, Faults22To24EachSliceIsItsJobsAndHasNoPlainUtilization) {
  const NodeUsage& small = start("1", {"MIG-s"});
  const NodeUsage& large = start("2", {"MIG-l"});
  const NodeUsage& whole = start("3", {"GPU-b"});
  GpuReading active = slice_of("GPU-a", "MIG-l", 2, 0.5);
  active.reading["gpu_engine_activity"] = 0.75;
  watch({slice_of("GPU-a", "MIG-s", 1, 0.25), active, card("GPU-b", 1, 0.5)});
  EXPECT_THAT((std::array{busy(small), busy(large), busy(whole)}), ElementsAre(std::nullopt, 0.75, 0.5));
  EXPECT_THAT((std::array{joules(small), joules(large), joules(whole)}), ElementsAre(250, 500, 1000));
  EXPECT_EQ(std::pair(book_.joules(), book_.unallocated_joules()), std::pair(2000.0, 250.0));
}

TEST_F(GpuNode, Fault25SharersHaveTheirOwnMemoryAndHalfTheEnergy) {
  const NodeUsage& small = start("1", {"GPU-a"});
  const NodeUsage& large = start("10", {"GPU-a"});
  watch({card("GPU-a", 0, 0.9, {process_of("1", 2 * gibibyte), process_of("10", 10 * gibibyte)})});
  EXPECT_EQ(small.gpus[0].tally.peak("gpu_memory_used_bytes"), 2 * gibibyte);
  EXPECT_EQ(large.gpus[0].tally.peak("gpu_memory_used_bytes"), 10 * gibibyte);
  EXPECT_TRUE(small.gpus[0].shared && large.gpus[0].shared);
  EXPECT_EQ(joules(small), 500);
}

TEST_F(GpuNode, Fault26DeadProfilingCountersAreFlaggedAndNotBelieved) {
  const NodeUsage& job = start("42", {"GPU-a"});
  GpuReading gpu = card("GPU-a", 0, 1);
  gpu.reading["gpu_engine_activity"] = gpu.reading["gpu_sm_activity"] = 0;
  watch({gpu});
  EXPECT_TRUE(job.gpus[0].sensor_failed);
  EXPECT_EQ(job.gpus[0].tally.value("gpu_sm_activity"), std::nullopt);
  EXPECT_EQ(busy(job), 1);
}

TEST_F(GpuNode, Fault27ATimeWithoutTheDriverIsAGap) {
  const NodeUsage& job = start("42", {"GPU-a"});
  watch({card("GPU-a", 0, 0)});
  watch({});
  watch({card("GPU-a", 0, 0)});
  EXPECT_EQ(job.gpus[0].tally.stats["gpu_utilization"].value_or(Stat{}).seconds, 20);
  EXPECT_EQ(job.gpus[0].measured_since, t0 + 20);
}

TEST_F(GpuNode, WhatACardDidBeforeAJobBeganIsNotTheJobs) {
  GpuReading before = card("GPU-a", 0, 1);
  before.age = 0.5;
  watch({before});
  const NodeUsage& job = start("42", {"GPU-a"});
  watch({before}, 1);
  watch({card("GPU-a", 0, 0)});
  EXPECT_EQ(busy(job), 0);
  EXPECT_EQ(job.gpus[0].last_busy_at, std::nullopt);
}

TEST_F(GpuNode, APrologsTestOfEveryCardIsNotTheJobs) {
  const NodeUsage& job = start("42", {"GPU-a"}, 0);
  jobs_.back().second.site_only_since = now_;
  watch({card("GPU-a", 0, 1, {process_of("42")}), card("GPU-b", 1, 1, {process_of("42")})});
  watch({card("GPU-a", 0, 0), card("GPU-b", 1, 0)});
  ASSERT_EQ(job.gpus.size(), 1);
  EXPECT_FALSE(job.gpus[0].opened);
  EXPECT_EQ(busy(job), 0);
  EXPECT_EQ(joules(job), 1000);
}

TEST_F(GpuNode, AJobKeepsItsLastMomentsOfWorkButNotItsEpilogs) {
  const NodeUsage& job = start("42", {"GPU-a"});
  jobs_.back().second.site_only_since = now_ + 4;
  watch({card("GPU-a", 0, 1)}, 3);
  EXPECT_EQ(job.gpus[0].last_busy_at, t0 + 5);
}

TEST_F(GpuNode, AUsersOwnCgroupOfAJobsNameChargesNobody) {
  const NodeUsage& job = start("42");
  watch({card("GPU-a", 0, 1, {{7, gibibyte, "0::/user.slice/x:/slurm/job_42/step_0\n"}, process_of("421")})});
  EXPECT_THAT(job.gpus, IsEmpty());
  EXPECT_EQ(job.gpu_watch_seconds, 10);
  EXPECT_TRUE(job.gpu_use_in_doubt);  // It could be the job's container.
}

TEST_F(GpuNode, AnotherJobsWorkLeavesNoDoubt) {
  const NodeUsage& job = start("42");
  start("43");
  watch({card("GPU-a", 0, 1, {process_of("43")})});
  EXPECT_FALSE(job.gpu_use_in_doubt);
}

TEST_F(GpuNode, ASliceIsSuspectAfterAFaultOnlyUntilItShowsWork) {
  const NodeUsage& job = start("42", {"MIG-s"});
  GpuReading slice = slice_of("GPU-a", "MIG-s", 1, 0.5);
  slice.processes = {process_of("42")};
  const auto seconds_known_with = [&](double activity, double errors) {
    slice.reading["gpu_engine_activity"] = activity;
    slice.reading["gpu_xid_errors"] = errors;
    now_ += 5;
    watch({slice}, 0);
    return job.gpus.at(0).tally.stats["gpu_utilization"].value_or(Stat{}).seconds;
  };
  seconds_known_with(0, 0);
  EXPECT_THAT((std::array{seconds_known_with(0, 0), seconds_known_with(0, 1), seconds_known_with(0.5, 1),
                          seconds_known_with(0, 1)}),
              ElementsAre(5, 5, 10, 15));
}

TEST_F(GpuNode, ADesktopDoesNotShareACommandsCard) {
  const NodeUsage& command = start("command");
  jobs_.back().second.owns = [](const GpuProcess& process, const GpuReading& /*gpu*/) {
    return process.pid == 1;
  };
  watch({card("GPU-a", 0, 1, {{1, gibibyte}, {2, mebibyte, "0::/\n", true}})});
  EXPECT_EQ(std::pair(joules(command), command.gpus[0].shared), std::pair(1000.0, false));
}

TEST_F(GpuNode, WorkThatNoProcessShowsPutsIdlenessInDoubt) {
  const NodeUsage& job = start("42");
  watch({card("GPU-a", 0, 0.3)});
  EXPECT_TRUE(job.gpu_use_in_doubt);
}

TEST_F(GpuNode, ARestartedAgentsAnswerReplacesAWrongClaim) {
  NodeUsage& job = start("42", {"GPU-b"});
  job.gpus = {{{"GPU-a"}, evidence::cgroup}, {{"GPU-b"}, evidence::cgroup}};
  const NodeUsage& neighbour = start("43", {"GPU-a"});
  watch({card("GPU-a", 0, 1, {process_of("43")}), card("GPU-b", 1, 0)});
  EXPECT_EQ(job.gpus[0].evidence, evidence::withdrawn);
  EXPECT_EQ(std::pair(joules(neighbour), neighbour.gpus[0].shared), std::pair(1000.0, false));
}

TEST_F(GpuNode, CardsAndTheirTimelinesSurviveTheWire) {
  NodeUsage& job = start("42", {"GPU-a", "GPU-b"});
  watch({card("GPU-a", 0, 0), card("GPU-b", 1, 1, {process_of("42")})});
  NodeUsage copy = wire::decode_copy(wire::encode_copy(job));
  EXPECT_EQ(copy.gpus, job.gpus);
  Timelines from_summaries;
  extend(from_summaries, {}, wire::decode_summary(wire::encode_summary(job)));
  for (Timelines* timelines : {&copy.timelines, &from_summaries})
    for (const std::uint32_t gpu : {0, 1})
      EXPECT_EQ(timeline_of(*timelines, "gpu_utilization", gpu).buckets().front().mean, gpu);
}

TEST(CardEnergy, Fault60ACounterAtOddsWithPowerGivesWayToIt) {
  GpuReading earlier = card("GPU-a", 0, 1);
  GpuReading later = earlier;
  earlier.reading["gpu_energy_joules"] = 1000;
  for (const auto& [count, right] : {std::pair(1000.5, 500), std::pair(1600.0, 600), std::pair(3.0, 500)}) {
    later.reading["gpu_energy_joules"] = count;
    EXPECT_EQ(card_joules(earlier, later, 5), right);
  }
}

using Uuids = std::vector<std::string>;

TEST(GpuNames, Faults17To19AreTheSchedulersNumbersOrUuids) {
  const std::vector gpus{card("GPU-aaaa-1", 1, 0), card("GPU-bbbb-1", 0, 0),
                         slice_of("GPU-cccc", "MIG-dddd", 3, 0.5)};
  const auto by = [](const char* conf) { return slurm::parse_gres_conf(conf, "n1.example.org", true); };
  const GpuLayout by_file =
      by("NodeName=n2 AutoDetect=nvml\nNodeName=n[0-1] Name=gpu File=/dev/nvidia[0-1] # two\n");
  EXPECT_EQ(gpus_named("0", gpus, by_file), Uuids{"GPU-bbbb-1"});
  EXPECT_EQ(gpus_named("0", gpus, by("autodetect=nvml")), Uuids{"GPU-aaaa-1"});
  EXPECT_EQ(gpus_named("0", gpus, by("Name=gpu File=/dev/nvidia1")), Uuids{"GPU-aaaa-1"});
  EXPECT_EQ(gpus_named("GPU-aaaa, MIG-dddd", gpus, by_file), (Uuids{"GPU-aaaa-1", "MIG-dddd"}));
  EXPECT_EQ(gpus_named("MIG-GPU-cccc/3/0", gpus, by_file), Uuids{"MIG-dddd"});
  for (const char* unclear : {"2", "GPU-", "0,x", "-1"})
    EXPECT_EQ(gpus_named(unclear, gpus, by_file), std::nullopt);
  EXPECT_EQ(gpus_named("0", gpus, by("Name=gpu File=/dev/nvidia[0-2]")), std::nullopt);  // One has gone.
  EXPECT_FALSE(by("Name=gpu Count=2").confines_jobs);
  EXPECT_EQ(gpus_named("0", gpus, by("")), std::nullopt);  // The two orders differ.
  GpuLayout fewer = by("AutoDetect=nvml");
  fewer.count = 2;
  EXPECT_EQ(gpus_named("0", gpus, fewer), std::nullopt);
  const FakeTree etc{{"more.conf", "Name=gpu \\\n  File=/dev/nvidia[0-1]\n"}};
  EXPECT_EQ(gpus_named("0", gpus, slurm::parse_gres_conf("Include more.conf\n", "n1", true, etc.path())),
            Uuids{"GPU-bbbb-1"});
}

TEST(GpuNames, ANumberIsReadInTheOrderThatDecidesWhichCardTheJobGets) {
  std::vector gpus{card("GPU-a", 2, 0), card("GPU-b", 0, 0), card("GPU-c", 1, 0)};
  const auto first = [&](const char* conf, bool confines) {
    return gpus_named("0", gpus, slurm::parse_gres_conf(conf, "n1", confines)).value_or(Uuids{""}).at(0);
  };
  const char* const backwards = "Name=gpu File=/dev/nvidia1\nName=gpu File=/dev/nvidia0";
  const char* const two_types = "Name=gpu Type=x File=/dev/nvidia0\nName=gpu Type=y File=/dev/nvidia1";
  for (const auto& [conf, right] : {std::pair("Name=gpu File=/dev/nvidia[0-2]", "GPU-b"),
                                    {backwards, "GPU-c"},
                                    {two_types, ""},
                                    {"AutoDetect=nvml", "GPU-a"},
                                    {"AutoDetect=nvidia", "GPU-b"},
                                    {"AutoDetect=full", ""}}) {
    EXPECT_EQ(first(conf, true), right) << conf;
    EXPECT_EQ(first(conf, false), "GPU-a") << conf;
  }
  gpus[2].gpu.model = "H100";  // CUDA puts the fastest first.
  EXPECT_EQ(first("AutoDetect=nvml", false), "");
}

TEST(GpuNames, SlurmsFullDetectionFindsAmdsCardsWhereNvidiaHasNone) {
  std::vector gpus{card("GPU-amd", 128, 0)};
  gpus[0].source = "amdgpu";
  const GpuLayout layout = slurm::parse_gres_conf("AutoDetect=full", "n1", true);
  EXPECT_EQ(gpus_named("0", gpus, layout), Uuids{"GPU-amd"});
  gpus.insert(gpus.begin(), card("GPU-nvidia", 0, 0));
  EXPECT_THAT(scheduled_gpus(gpus, layout), ElementsAre(gpus.data()));
}

TEST(GpuModels, ASliceHasItsShareOfTheCardsOwnParts) {
  EXPECT_EQ(share_of_card("NVIDIA A100-SXM4-40GB", "3g.20gb"), 3.0 / 7);
  EXPECT_EQ(share_of_card("NVIDIA H100 NVL", "1g.24gb"), 1.0 / 7);
  EXPECT_EQ(share_of_card("NVIDIA RTX PRO 6000 Blackwell", "1g.24gb"), 0.25);
  EXPECT_EQ(share_of_card("nvidia_rtx_pro_5000_1g.24gb", "nvidia_rtx_pro_5000_1g.24gb"), 0.5);
  EXPECT_EQ(share_of_card("", "2g.12gb"), 0.5);
  EXPECT_EQ(share_of_card("a30", "a30"), 1);
  const auto gpus = parse_dcgm_metrics(
      R"(DCGM_FI_DEV_POWER_USAGE{gpu="0",UUID="GPU-a",modelName="NVIDIA A30",GPU_I_PROFILE="1g.6gb",GPU_I_ID="3"} 60)");
  EXPECT_EQ(gpus.at(0).card_share, 0.25);
}

void write_amd_gpu(const FakeTree& node, int minor, const char* device, std::optional<int> watts) {
  const std::string place = fmt::format("sys/class/drm/renderD{}/device/", minor);
  node.write({{place + "vendor", "0x1002\n"},
              {place + "device", device},
              {place + "gpu_busy_percent", "40\n"},
              {place + "mem_info_vram_total", "68702699520\n"}});
  if (watts) node.write({{place + "hwmon/hwmon0/power1_average", fmt::format("{}\n", *watts * 1'000'000)}});
}

TEST_F(GpuNode, TheDiesOfAnMi250SplitThePowerThatOneOfThemReports) {
  const FakeTree node;
  write_amd_gpu(node, 128, "0x740c\n", 400);
  write_amd_gpu(node, 129, "0x740c\n", 0);
  write_amd_gpu(node, 130, "0x740c\n", 100);
  write_amd_gpu(node, 131, "0x740c\n", std::nullopt);
  write_amd_gpu(node, 132, "0x740f\n", 300);  // An MI210 has one die.
  for (int minor = 128; minor <= 132; ++minor)
    start(std::to_string(minor), {fmt::format("GPU-renderD{}", minor)});
  watch(read_amd_gpus(Dir(node.path())));
  std::vector<double> watts;
  for (const auto& [usage, device_share] : jobs_) watts.push_back(std::round(joules(usage) / 10));
  EXPECT_THAT(watts, ElementsAre(200, 200, 50, 50, 300));
  EXPECT_NEAR(book_.joules(), 8000, 1e-6);
}

void write_mi300(const FakeTree& node, int minor, const char* bus) {
  write_amd_gpu(node, minor, "0x74a1\n", 600);
  node.write({{fmt::format("sys/class/drm/renderD{}/device/uevent", minor),
               fmt::format("DRIVER=amdgpu\nPCI_SLOT_NAME=0000:{}:00.0\n", bus)}});
}

void write_compute_node(const FakeTree& node, int minor, int location) {
  const std::string place = fmt::format("sys/class/kfd/kfd/topology/nodes/{}/", minor);
  node.write({{place + "gpu_id", std::to_string(minor)},
              {place + "mem_banks/0/properties", "heap_type 1\nsize_in_bytes 8192\n"},
              {place + "properties",
               fmt::format("location_id {}\ndomain 0\ndrm_render_minor {}\n", location, minor)}});
}

TEST(AmdGpus, AConfinedJobThatSeesOnePartitionHasOnlyItsShare) {
  for (const int partition : {0, 5}) {
    const FakeTree node{{"sys/class/drm/renderD128/device/current_compute_partition", "CPX\n"},
                        {"sys/class/kfd/kfd/topology/nodes/9/hidden", ""}};
    write_mi300(node, 128, "c5");
    write_compute_node(node, 128 + partition, 0xc500 + partition);
    const auto gpus = read_amd_gpus(Dir(node.path()));
    ASSERT_EQ(gpus.size(), 1);
    EXPECT_EQ(std::tie(gpus[0].gpu.uuid, gpus[0].card_share),
              std::tuple(fmt::format("GPU-renderD128/{}", partition), 0.125));
  }
}

TEST(AmdGpus, OneWithoutMemoryOfItsOwnIsListedAndNotAskedHowMuchIsUsed) {
  const FakeTree node{{"sys/class/drm/renderD128/device/vendor", "0x1002\n"},
                      {"sys/class/drm/renderD128/device/gpu_busy_percent", "50\n"},
                      {"sys/class/drm/renderD128/device/mem_info_vram_total", "0\n"},
                      {"sys/class/drm/renderD128/device/mem_info_vram_used", "0\n"},
                      {"sys/class/drm/renderD136/device/vendor", "0x1002\n"},
                      {"sys/class/drm/renderD136/device/gpu_busy_percent", "50\n"}};
  const auto gpus = read_amd_gpus(Dir(node.path()));
  ASSERT_EQ(gpus.size(), 2);
  for (const GpuReading& gpu : gpus)
    EXPECT_THAT((std::array{gpu.reading["gpu_utilization"], gpu.reading["gpu_memory_used_bytes"],
                            gpu.reading["gpu_memory_total_bytes"]}),
                ElementsAre(0.5, std::nullopt, std::nullopt));
}

TEST(AmdGpus, EachPartitionOfAnMi300IsListedWithItsShareAndNoNeighboursLoad) {
  const FakeTree node{{"sys/class/kfd/kfd/proc/77/vram_129", "4096\n"},
                      {"sys/class/drm/renderD128/device/current_compute_partition", "DPX\n"},
                      {"sys/class/drm/renderD129/device/modalias", "platform:amdgpu_xcp_0\n"},
                      {"sys/class/drm/renderD136/device/current_compute_partition", "SPX\n"}};
  write_mi300(node, 128, "05");
  write_mi300(node, 136, "26");
  for (const auto& [minor, location] : {std::pair(128, 0x500), {129, 0x501}, {136, 0x2600}})
    write_compute_node(node, minor, location);
  const auto gpus = read_amd_gpus(Dir(node.path()));
  ASSERT_EQ(gpus.size(), 3);
  const GpuReading& second = gpus[1];
  EXPECT_EQ(std::tie(second.device, second.card, second.card_share),
            std::tuple("dri/renderD129", gpus[0].card, 0.5));
  EXPECT_THAT((std::array{second.reading["gpu_memory_used_bytes"], second.reading["gpu_memory_total_bytes"],
                          gpus[0].reading["gpu_memory_used_bytes"], gpus[0].reading["gpu_utilization"]}),
              ElementsAre(4096, 8192, 0, std::nullopt));
  EXPECT_EQ(gpus[2].card_share, 1);
}

TEST(AmdGpus, Fault20AreReadFromSysfsAndNamedByRenderMinor) {
  const FakeTree node{
      {"sys/class/drm/renderD128/device/vendor", "0x1002\n"},
      {"sys/class/drm/renderD128/device/unique_id", "aa11\n"},
      {"sys/class/drm/renderD128/device/mem_info_vram_total", "68702699520\n"},
      {"sys/class/drm/renderD128/device/gpu_busy_percent", "97\n"},
      {"sys/class/drm/renderD128/device/hwmon/hwmon3/power1_input", "410000000\n"},
      {"sys/class/drm/renderD129/device/vendor", "0x1002\n"},
      {"sys/class/drm/renderD129/device/unique_id", "bb22\n"},
      {"sys/class/drm/renderD129/device/mem_info_vram_total", "68702699520\n"},
      {"sys/class/drm/renderD130/device/vendor", "0x8086\n"},
      {"sys/class/kfd/kfd/topology/nodes/0/properties", "drm_render_minor 0\n"},
      {"sys/class/kfd/kfd/topology/nodes/2/properties", "simd_count 440\ndrm_render_minor 128\n"},
      {"sys/class/kfd/kfd/topology/nodes/2/gpu_id", "5150\n"},
      {"sys/class/kfd/kfd/proc/77/vram_5150", "4096\n"},
      {"sys/class/kfd/kfd/proc/78/vram_5150", "0\n"}};
  const auto gpus = read_amd_gpus(Dir(node.path()));
  ASSERT_EQ(gpus.size(), 2);
  EXPECT_EQ(gpus_named("128,129", gpus, {}), (Uuids{"GPU-aa11", "GPU-bb22"}));
  EXPECT_DOUBLE_EQ(known(gpus[0].reading["gpu_utilization"]), 0.97);
  EXPECT_DOUBLE_EQ(known(gpus[0].reading["gpu_power_watts"]), 410);
  EXPECT_THAT(gpus[0].processes.value_or(std::vector<GpuProcess>()),
              ElementsAre(testing::Field(&GpuProcess::pid, 77)));
  EXPECT_EQ(gpus[1].reading["gpu_utilization"], std::nullopt);
}

std::string dcgm_page(std::initializer_list<std::pair<const char*, const char*>> values) {
  std::string page;
  for (const auto& [name, value] : values)
    for (const char* job : {"1", "2"})
      page +=
          fmt::format(R"(DCGM_FI_{}{{gpu="0",UUID="GPU-a",device="nvidia3",pod="a\"}}, b",hpc_job="{}"}} {})"
                      "\n",
                      name, job, value);
  return page;
}

TEST(Dcgm, OldAndNewNamesGiveTheSameFigures) {
  for (const std::string& page : {dcgm_page({{"DEV_GPU_UTIL", "1"},
                                             {"DEV_FB_USED", "1024"},
                                             {"DEV_FB_FREE", "3072"},
                                             {"DEV_TOTAL_ENERGY_CONSUMPTION", "5000"}}),
                                  dcgm_page({{"DEV_GPU_UTIL_RATIO", "1"},
                                             {"DEV_FB_USED", "1024"},
                                             {"DEV_FB_TOTAL", "4096"},
                                             {"DEV_TOTAL_ENERGY_CONSUMPTION", "5000"}}),
                                  dcgm_page({{"DEV_GPU_UTIL_RATIO", "0.01"},
                                             {"DEV_FB_USED_BYTES", "1073741824"},
                                             {"DEV_FB_CAPACITY_BYTES", "4294967296"},
                                             {"DEV_GPU_ENERGY_JOULES_TOTAL", "5"}})}) {
    const auto gpus = parse_dcgm_metrics(page);
    ASSERT_EQ(gpus.size(), 1);
    const Reading& read = gpus[0].reading;
    EXPECT_THAT((std::array{read["gpu_utilization"], read["gpu_memory_used_bytes"],
                            read["gpu_memory_total_bytes"], read["gpu_energy_joules"]}),
                ElementsAre(0.01, gibibyte, 4 * gibibyte, 5));
    EXPECT_EQ(gpus[0].device, "");  // The label is made of the index.
  }
}

TEST(Nvml, TwoReadingsInQuickSuccessionStillGiveTrueActivity) {
  const FakeTree driver{{"cards", "GPU-a 0 40960 gpm - -\n"}, {"work/1", "0 GPU-a 30 0\n"}};
  ::setenv("STAND_IN_NVML", driver.path().c_str(), 1);
  const auto nvml =
      Nvml::load(std::filesystem::read_symlink("/proc/self/exe").replace_filename("libstand-in-nvml.so"));
  nvml->read(Dir(), true);
  EXPECT_EQ(nvml->read(Dir(), true).at(0).reading["gpu_engine_activity"], 0.3);
}

TEST(Dcgm, BlanksAreUnknown) {
  for (const char* blank : {"2147483634", "9223372036854775794", "140737488355330", "N/A", "NaN", "-1"})
    EXPECT_EQ(parse_dcgm_metrics(dcgm_page({{"DEV_POWER_USAGE", blank}})).at(0).reading["gpu_power_watts"],
              std::nullopt);
  EXPECT_THAT(error_of([] { parse_dcgm_metrics("node_load1 2\n"); }), HasSubstr("no DCGM_FI_ series"));
}

}  // namespace
}  // namespace crossjack::test
