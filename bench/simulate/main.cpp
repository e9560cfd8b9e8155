// Simulated time and a simulated site, for the benchmarks.
//
//   simulate week ROOT STATE               the agent's tracker and publisher on ROOT's cgroups, with a clock
//                                          that jumps 30 s for each sample; prints resident KiB daily
//   simulate job URL KEY COUNT             one report from each of that many nodes of job 1
//   simulate agents SCHEDULE URL KEY       the load generator; see fleet.h
//   simulate sacct SCHEDULE TIME OPTION... sacct for those agents' jobs, as of TIME if that has passed
//
// A SCHEDULE is NODES JOBS FIRST_END ENDS_A_SECOND; see schedule.h.

#include <fmt/core.h>

#include "base/net/http_client.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/kernel_text.h"
#include "base/os/log.h"
#include "base/os/terminal.h"
#include "base/text.h"
#include "fleet.h"
#include "model/wire/usage_codec.h"
#include "noisy_job.h"
#include "programs/agent/publisher.h"
#include "sacct.h"
#include "schedulers/slurm/node/locator.h"

namespace crossjack {
namespace {

constexpr int samples_in_a_day = 2880;

void simulate_week(const std::string& root, const std::string& state) {
  Seconds since_boot = uptime();
  const Timestamp origin = wall_time() - since_boot;
  Tracker tracker({.root = root,
                   .node = "n1",
                   .clock_origin = origin,
                   .since_boot = [&] { return since_boot; },
                   .locators = {std::make_shared<SlurmLocator>()}});
  make_private_directory(state);
  Journal journal(state);
  Publisher publisher(tracker, journal, {}, {.clock_origin = origin, .interval = sample_interval});
  for (int sample = 1; sample <= 7 * samples_in_a_day; ++sample) {
    since_boot += sample_interval;
    publisher.note_watching();
    tracker.sample_all();
    publisher.publish_regular();
    if (sample % samples_in_a_day == 0)
      print(fmt::format(
          "{}\n", parse_keyed(Dir("/proc").read("self/status").value_or(""), {"VmRSS:"})[0].value_or(0)));
  }
}

void simulate_job(const http::Url& server, const SiteKey& key, int count) {
  NodeUsage usage = NoisyJob(wall_time() - minute, wall_time(), 1).at(wall_time());
  usage.raw_id = "1";
  usage.steps = {usage.steps.back()};
  usage.steps[0].processes.clear();
  for (std::uint32_t task = 0; task < 32; ++task)
    usage.steps[0].processes.push_back({1000 + task, "solver", "R", 1, 1, gibibyte});
  http::Client client(server, {});
  wire::Message message{.sender = random_hex(8)};
  const auto send = [&] {
    ++message.sequence;
    message.sent_at = wall_time();
    const std::string body = wire::encode_message(message);
    return client.send({"POST",
                        std::string(wire::message_path),
                        {{signature_header, key.sign(SiteKey::Purpose::message, body)}},
                        body});
  };
  message.challenge = http::header(send().headers, challenge_header);
  for (int number = 0; number < count; ++number) {
    usage.key = {"bench", fmt::format("n{}", number), "1", "boot", 1};
    message.status = {.cluster = "bench",
                      .nodes = {usage.key.node},
                      .boot_id = "boot",
                      .interval = sample_interval,
                      .watched = {{usage.started_at, wall_time()}}};
    message.copies = {wire::encode_copy(usage)};
    if (send().status != 200) throw Error("the server refuses the reports");
  }
}

void simulate(const std::vector<std::string>& words) {
  raise_file_limit();
  const auto schedule = [&] {
    return Schedule{std::stoi(words[1]), std::stoll(words[2]), std::stod(words[3]), std::stod(words[4])};
  };
  if (words.size() == 3 && words[0] == "week") return simulate_week(words[1], words[2]);
  if (words.size() == 4 && words[0] == "job")
    return simulate_job(http::parse_url(words[1]), SiteKey::load(words[2]), std::stoi(words[3]));
  if (words.size() == 7 && words[0] == "agents")
    return run_fleet(http::parse_url(words[5]), SiteKey::load(words[6]), schedule());
  if (words.size() >= 6 && words[0] == "sacct")
    return print_sacct(schedule(), std::min(wall_time(), std::stod(words[5])), std::span(words).subspan(6));
  throw Error("the usage is at the top of bench/simulate/main.cpp");
}

}  // namespace
}  // namespace crossjack

int main(int argc, char** argv) {
  try {
    crossjack::simulate({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    crossjack::log_line(error.what());
    return 1;
  }
}
