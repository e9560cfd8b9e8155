#include "schedulers/htcondor/node/slot_ad.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace crossjack {
namespace {

// Without its quotes. The values that are wanted here have no escapes.
std::string_view literal_in(std::string_view ad, std::string_view lower_name) {
  while (!ad.empty()) {
    auto line = take_until(ad, '\n');
    const auto name = trim(take_until(line, '='));
    if (name.size() != lower_name.size() || to_lower(name) != lower_name) continue;
    line = trim(line);
    return line.size() >= 2 && line.front() == '"' && line.back() == '"' ? line.substr(1, line.size() - 2)
                                                                         : line;
  }
  return {};
}

Figure amount_in(std::string_view ad, std::string_view lower_name) {
  const Figure amount = to_number<double>(literal_in(ad, lower_name));
  return amount >= 0.0 && amount < 1e9 ? amount : std::nullopt;
}

bool is_schedd_name(std::string_view name) {
  constexpr std::size_t longest = 255;
  return !name.empty() && name.size() <= longest && std::ranges::all_of(name, [](char c) {
    return is_letter(c) || is_digit(c) || c == '.' || c == '-' || c == '_' || c == '@';
  });
}

}  // namespace

SlotJob parse_slot_ad(std::string_view ad) {
  SlotJob job{.slot = std::string(literal_in(ad, "name")),
              .cpus = amount_in(ad, "cpus"),
              .memory_bytes = product(amount_in(ad, "memory"), mebibyte),
              .gpus = amount_in(ad, "gpus").value_or(0),
              .assigned_gpus = std::string(literal_in(ad, "assignedgpus")),
              .checkpoints = to_lower(literal_in(ad, "wantftoncheckpoint")) == "true",
              .checkpoint_exit_code = amount_in(ad, "successcheckpointexitcode"),
              .checkpoint_signal = amount_in(ad, "successcheckpointexitsignal"),
              .interactive = to_lower(literal_in(ad, "interactivejob")) == "true"};
  auto global = literal_in(ad, "globaljobid");  // "SCHEDD#CLUSTER.PROC#SUBMITTED"
  auto schedd = take_until(global, '#');
  auto id = take_until(global, '#');
  // A job's owner can edit that one, but not these.
  if (const auto told = literal_in(ad, "remotescheddname"); !told.empty()) schedd = told;
  if (const auto told = literal_in(ad, "jobid"); !told.empty()) id = told;
  auto proc = id;
  if (is_schedd_name(schedd) && to_number<unsigned>(take_until(proc, '.')) && to_number<unsigned>(proc)) {
    job.schedd = schedd;
    job.id = id;
  }
  return job;
}

std::vector<SlotJob> parse_busy_slots(std::string_view ads) {
  std::vector<SlotJob> slots;
  while (!ads.empty()) {
    const auto end = std::min(ads.find("\n\n"), ads.size());
    if (SlotJob slot = parse_slot_ad(ads.substr(0, end)); !slot.id.empty() && !slot.slot.empty())
      slots.push_back(std::move(slot));
    ads.remove_prefix(std::min(end + 2, ads.size()));
  }
  return slots;
}

bool is_cgroup_of_slot(std::string_view directory, std::string_view slot) {
  constexpr std::string_view slice = ".slice";
  if (directory.ends_with(slice)) directory.remove_suffix(slice.size());
  return directory.ends_with(fmt::format("_{}", slot));
}

std::optional<DockerJob> parse_container_name(std::string_view name) {
  auto rest = after_prefix(trim(name), "/HTCJob").value_or("");
  const auto cluster = take_until(rest, '_');
  const auto proc = take_until(rest, '_');
  const auto mark = rest.rfind("_PID");
  const auto starter = mark == std::string_view::npos ? std::nullopt : to_number<int>(rest.substr(mark + 4));
  if (!all_digits(cluster) || !all_digits(proc) || !starter) return std::nullopt;
  return DockerJob{fmt::format("{}.{}", cluster, proc), std::string(rest.substr(0, mark)), *starter};
}

}  // namespace crossjack
