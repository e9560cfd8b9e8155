
#include "base/os/process_files.h"
#include "collect/kernel/cgroup.h"
#include "collect/kernel/node.h"
#include "schedulers/slurm/node/locator.h"
#include "support.h"

namespace crossjack::test {
namespace {

Reading read_cgroup(Hierarchy hierarchy, FakeTree::Files files, std::string_view malformed = "") {
  const FakeTree tree(files);
  CgroupProbe probe;
  probe.open(hierarchy, Dir(tree.path()));
  Sample sample;
  EXPECT_EQ(probe.read(sample).malformed, malformed);
  return sample.reading;
}

TEST(CgroupProbe, PageCacheIsNotUsedMemory) {
  const auto reading = read_cgroup(
      Hierarchy::unified, {{"memory.stat", "anon 2147483648\nfile 15032385536\nanon_thp 7\nshmem 0\n"}});
  EXPECT_EQ(reading["memory_used_bytes"], 2 * gibibyte);
  EXPECT_EQ(reading["memory_cache_bytes"], 14 * gibibyte);
}

TEST(CgroupProbe, SharedMemoryIsUsedMemoryOnBothVersions) {
  const auto v2 = read_cgroup(Hierarchy::unified,
                              {{"memory.stat", "anon 1073741824\nfile 8589934592\nshmem 8589934592\n"}});
  const auto v1 = read_cgroup(
      Hierarchy::memory,
      {{"memory.stat", "rss 0\ntotal_cache 8589934592\ntotal_rss 1073741824\ntotal_shmem 8589934592\n"}});
  for (const Reading& reading : {v1, v2}) {
    EXPECT_EQ(reading["memory_used_bytes"], 9 * gibibyte);
    EXPECT_EQ(reading["memory_cache_bytes"], 0);
  }
}

TEST(CgroupProbe, NoLimitIsNeverANumber) {
  EXPECT_EQ(read_cgroup(Hierarchy::unified, {{"memory.max", "max\n"}})["memory_limit_bytes"], std::nullopt);
  EXPECT_EQ(read_cgroup(Hierarchy::unified, {})["memory_limit_bytes"], std::nullopt);
  EXPECT_EQ(read_cgroup(Hierarchy::memory,
                        {{"memory.limit_in_bytes", "9223372036854771712\n"}})["memory_limit_bytes"],
            std::nullopt);
  EXPECT_EQ(read_cgroup(Hierarchy::memory, {{"memory.limit_in_bytes", "4096\n"}})["memory_limit_bytes"],
            4096);
}

TEST(CgroupProbe, AMalformedFileCostsOnlyItsOwnMetrics) {
  const auto reading = read_cgroup(Hierarchy::unified,
                                   {{"cpu.stat", "usage_usec -5\n"}, {"memory.peak", "4096\n"}}, "cpu.stat");
  EXPECT_EQ(reading["cpu_seconds"], std::nullopt);
  EXPECT_EQ(reading["memory_high_water_bytes"], 4096);
}

TEST(CgroupProbe, ReadsPressureIoAndCpuLists) {
  const auto reading =
      read_cgroup(Hierarchy::unified,
                  {{"io.pressure", "some avg10=0.00 avg60=0.00 avg300=0.00 total=2500000\nfull total=1\n"},
                   {"io.stat", "8:0 rbytes=10 wbytes=20 rios=1\n8:16 rbytes=1 wbytes=2 rios=1\n"},
                   {"cpuset.cpus", "0-3,8\n"}});
  EXPECT_EQ(reading["io_stall_seconds"], 2.5);
  EXPECT_EQ(reading["storage_write_bytes"], 22);
  EXPECT_EQ(reading["cpus"], 5);
}

TEST(CgroupProbe, AJobThatIsNotConfinedDoesNotHaveTheNodesCpus) {
  EXPECT_EQ(
      read_cgroup(Hierarchy::unified, {{"cpuset.cpus", "\n"}, {"cpuset.cpus.effective", "0-127\n"}})["cpus"],
      std::nullopt);
  const auto on_v1 = [](const char* is_cloned, const char* cpus) {
    const FakeTree tree{
        {"cpuset.cpus", "0-127\n"}, {"job/cgroup.clone_children", is_cloned}, {"job/cpuset.cpus", cpus}};
    CgroupProbe probe;
    probe.open(Hierarchy::cpuset, Dir(tree.path() + "/job"));
    Sample sample;
    probe.read(sample);
    return sample.reading["cpus"];
  };
  EXPECT_EQ(on_v1("1\n", "0-127\n"), std::nullopt);
  EXPECT_EQ(on_v1("1\n", "0-3\n"), 4);
  EXPECT_EQ(on_v1("0\n", "0-127\n"), 128);
}

TEST(ProcessProbe, ANameCannotPassForOtherFields) {
  const auto stat = parse_process_stat(
                        "7 (a) R 9 (\n) S 3 7 7 0 -1 4194304 10 0 2 0 150 50 300 100 20 0 4 0 12345 1000 25 "
                        "0 0 0 0 0 0 0 0 65536 0 0\n")
                        .value_or(ProcessStat{});
  EXPECT_EQ(stat.name, "a) R 9 (\n");
  EXPECT_EQ(stat.state, 'S');
  EXPECT_EQ(stat.parent, 3);
  EXPECT_DOUBLE_EQ(stat.user_seconds, 1.5);
  EXPECT_DOUBLE_EQ(stat.reaped_system_seconds, 1);
  EXPECT_EQ(stat.threads, 4);
  EXPECT_TRUE(stat.ignores_children);
  EXPECT_FALSE(parse_process_stat("7 (a) S 3 7"));
}

TEST(ProcessProbe, StepdTitleGivesAJobIdOnlyIfItHasOne) {
  EXPECT_EQ(parse_stepd_job_id("slurmstepd: [3385.extern stepmgr]"), "3385");
  EXPECT_EQ(parse_stepd_job_id("slurmstepd: [s5K1KKYAYG5D00.0]"), std::nullopt);
}

TEST(NodeProbe, CountsEachByteOnce) {
  const std::string nfs = "device s:/home mounted on /home with fstype nfs4\n\tbytes:\t1 2 3 4 500 600 7 8\n";
  const FakeTree node{
      {"proc/loadavg", "3.50 2.00 1.00 4/100 77\n"},
      {"proc/meminfo", "MemTotal:  2048 kB\nMemFree: 1 kB\nMemAvailable:   1024 kB\n"},
      {"proc/diskstats",
       " 8 0 sda 1 0 10 0 1 0 20 0\n 8 1 sda1 1 0 10 0 1 0 20 0\n 253 0 dm-0 1 0 10 0 1 0 20 0\n"},
      {"sys/block/sda/device/model", ""},
      {"proc/net/dev",
       "Inter-| Receive\n face |bytes\n lo: 9 1 0 0 0 0 0 0 9 1\n eth0:70 1 0 0 0 0 0 0 80 1\n bond0: 70 1 0 "
       "0 0 0 0 0 80 1\n"},
      {"sys/class/net/eth0/device/vendor", ""},
      {"sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_data", "100\n"},
      {"proc/self/mountstats", nfs + nfs},
      {"sys/kernel/debug/lustre/llite/fs-1/stats",
       "snapshot_time 1.2 secs.nsecs\nread_bytes   3 samples [bytes] 1 50 77 2600\n"}};
  const Reading reading = read_node(Dir(node.path()));
  EXPECT_EQ(reading["node_load"], 3.5);
  EXPECT_EQ(reading["node_memory_available_bytes"], mebibyte);
  EXPECT_EQ(reading["node_disk_write_bytes"], 20 * 512);
  EXPECT_EQ(reading["node_network_receive_bytes"], 70);
  EXPECT_EQ(reading["node_network_transmit_bytes"], 80);
  EXPECT_EQ(reading["node_infiniband_receive_bytes"], 400);
  EXPECT_EQ(reading["node_nfs_write_bytes"], 600);
  EXPECT_EQ(reading["node_lustre_read_bytes"], 77);
  EXPECT_EQ(reading["node_lustre_write_bytes"], 0);
}

TEST(NodeProbe, CountsAMultipathDiskOnceOnOldKernelsAndNew) {
  for (const int sectors_of_disk : {0, 30}) {
    const FakeTree node{
        {"proc/diskstats", fmt::format("0 0 nvme0c0n1 1 0 0 0 1 0 10 0\n0 0 nvme0c12n1 1 0 0 0 1 0 20 0\n"
                                       "259 1 nvme0n1 1 0 0 0 1 0 {} 0\n259 2 nvme1n1 1 0 0 0 1 0 5 0\n",
                                       sectors_of_disk)}};
    for (const char* name : {"nvme0c0n1", "nvme0c12n1", "nvme0n1", "nvme1n1"})
      node.write({{fmt::format("sys/block/{}/device/model", name), ""}});
    EXPECT_EQ(read_node(Dir(node.path()))["node_disk_write_bytes"], 35 * 512);
  }
}

TEST(NodeProbe, WhatANodeLacksIsUnknown) { EXPECT_TRUE(read_node(Dir(FakeTree().path())) == Reading()); }

}  // namespace
}  // namespace crossjack::test
