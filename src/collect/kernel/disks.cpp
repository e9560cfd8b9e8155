#include "collect/kernel/disks.h"

#include <fmt/core.h>

#include <set>

#include "base/os/kernel_text.h"

namespace crossjack {
namespace {

bool is_disk(const Dir& block_devices, std::string_view name) {
  return !name.starts_with("loop") && block_devices.status(std::string(name) + "/device");
}

// With NVMe multipath, "nvme0c1n2" is the path through controller 1 to the disk "nvme0n2". Empty for any
// other device.
std::string disk_of_nvme_path(std::string_view name) {
  auto rest = after_prefix(name, "nvme").value_or("");
  const auto subsystem = take_until(rest, 'c');
  take_until(rest, 'n');
  return rest.empty() ? "" : fmt::format("nvme{}n{}", subsystem, rest);
}

}  // namespace

void read_disks(const Dir& root, Reading& reading) {
  constexpr Bytes sector = 512;  // In this file, whatever the disk's own sector is.
  const Dir devices = root.subdirectory("sys/block");
  const std::string_view table = root.read("proc/diskstats").value_or("");
  // Older kernels count a multipath disk's traffic only for its paths, and newer ones for the disk too.
  std::set<std::string, std::less<>> with_paths;
  for (auto text = table; !text.empty();)
    if (auto disk = disk_of_nvme_path(word_at(take_until(text, '\n'), 2)); !disk.empty())
      with_paths.insert(std::move(disk));
  for (auto text = table; !text.empty();) {
    const auto line = take_until(text, '\n');
    const auto name = word_at(line, 2);
    if (with_paths.contains(name) || !is_disk(devices, name)) continue;
    add_to(reading["node_disk_read_bytes"], scaled(parse_count(word_at(line, 5)), sector));
    add_to(reading["node_disk_write_bytes"], scaled(parse_count(word_at(line, 9)), sector));
  }
}

bool Disks::has(std::string_view device) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = known_.find(device); known != known_.end()) return known->second;
  // In io.stat it is the other way round: a multipath disk has the bytes, and its paths are "(unknown)".
  bool counts = device != "(unknown)";
  for (auto text = root_.read("proc/diskstats").value_or(""); !text.empty();) {
    const auto line = take_until(text, '\n');
    if (fmt::format("{}:{}", word_at(line, 0), word_at(line, 1)) != device) continue;
    const auto name = word_at(line, 2);
    counts = is_disk(root_.subdirectory("sys/block"), name) && disk_of_nvme_path(name).empty();
  }
  return known_.emplace(device, counts).first->second;
}

}  // namespace crossjack
