#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string>

#include "base/error.h"
#include "model/accumulate.h"
#include "model/job.h"
#include "programs/common/flags/rule_settings.h"
#include "schedulers/slurm/dialect.h"

namespace crossjack::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline const bool has_rule_settings = (add_rule_settings(), true);  // As every program does at its start.
using testing::Not;

inline constexpr Timestamp t0 = 1'800'000'000;

// Fails every comparison that a known figure would pass.
inline double known(Figure figure) { return figure.value_or(std::nan("")); }

inline Figure figure_of(double fact) { return std::isnan(fact) ? std::nullopt : Figure(fact); }

// The message of the Error that the call throws.
template <class Call>
std::string error_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

// A temporary directory, filled from pairs of path and content.
class FakeTree {
 public:
  using Files = std::initializer_list<std::pair<std::string, std::string>>;

  explicit FakeTree(Files files = {}) : path_(testing::TempDir() + "crossjack-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw Error("cannot make {}", path_);
    write(files);
  }
  FakeTree(const FakeTree&) = delete;
  FakeTree& operator=(const FakeTree&) = delete;
  ~FakeTree() { std::filesystem::remove_all(path_); }

  // In place, so that descriptors that are open see it, as they do with the kernel's files.
  void write(Files files) const {
    for (const auto& [name, content] : files) {
      const auto file = std::filesystem::path(path_) / name;
      std::filesystem::create_directories(file.parent_path());
      std::ofstream(file) << content;
    }
  }
  void remove(const std::string& name) const { std::filesystem::remove_all(path_ + "/" + name); }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// A completed one-node job of alice's, from t0.
inline Run finished_run(const std::string& id, Seconds elapsed, double cpus = 1,
                        Bytes memory = 100 * mebibyte) {
  return {.scheduler = &slurm::dialect,
          .cluster = "lab",
          .id = id,
          .raw_id = id,
          .name = "fit",
          .user = "alice",
          .uid = 1000,
          .account = "physics",
          .state = JobState::completed,
          .submitted_at = t0,
          .started_at = t0,
          .ended_at = t0 + elapsed,
          .recorded_at = t0 + elapsed + 100,
          .with_whole_job = true,
          .elapsed_seconds = elapsed,
          .node_list = "n1",
          .cpus = cpus,
          .requested_cpus = cpus,
          .memory_bytes = memory};
}

// A cgroup with a steady load, sampled to its end.
inline NodeUsage steady_usage(const std::string& job, const std::string& node, Span life, double busy,
                              Bytes memory = mebibyte, int samples = 20) {
  NodeUsage usage{.key = {"lab", node, job, "boot", static_cast<std::uint64_t>(life.from)},
                  .raw_id = job,
                  .started_at = life.from,
                  .sampled_at = life.to,
                  .ended_at = life.to,
                  .complete = true};
  for (int i = 0; i <= samples; ++i) {
    const Seconds age = life.length() * i / samples;
    Sample sample;
    sample.reading["cpu_seconds"] = busy * age;
    sample.reading["memory_used_bytes"] = sample.reading["memory_high_water_bytes"] = memory;
    accumulate(usage.tally, &usage.timelines, sample, {life.from + age, 0, life.from});
  }
  return usage;
}

}  // namespace crossjack::test
