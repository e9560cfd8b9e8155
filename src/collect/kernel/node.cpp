#include "collect/kernel/node.h"

#include <set>
#include <string>

#include "base/os/kernel_text.h"
#include "collect/kernel/disks.h"

namespace crossjack {
namespace {

void read_load(const Dir& root, Reading& reading) {
  constexpr double most_tasks = 1 << 22;  // Linux's own limit.
  const Figure load = to_number<double>(word_at(root.read("proc/loadavg").value_or(""), 0));
  if (load >= 0.0 && load <= most_tasks) reading["node_load"] = load;
}

void read_memory(const Dir& root, Reading& reading) {
  const auto [total, available] =
      parse_keyed(root.read("proc/meminfo").value_or(""), {"MemTotal:", "MemAvailable:"});
  reading["node_memory_total_bytes"] = scaled(total, kibibyte);
  reading["node_memory_available_bytes"] = scaled(available, kibibyte);
}

// Bonds and bridges repeat the counts of the hardware beneath them.
bool is_hardware(const Dir& devices, std::string_view name) {
  return devices.status(std::string(name) + "/device").has_value();
}

void read_network(const Dir& root, Reading& reading) {
  const Dir devices = root.subdirectory("sys/class/net");
  for (auto text = root.read("proc/net/dev").value_or(""); !text.empty();) {
    auto line = take_until(text, '\n');
    const auto name = trim(take_until(line, ':'));
    if (line.empty() || !is_hardware(devices, name)) continue;
    add_to(reading["node_network_receive_bytes"], parse_count(word_at(line, 0)));
    add_to(reading["node_network_transmit_bytes"], parse_count(word_at(line, 8)));
  }
}

void read_infiniband(const Dir& root, Reading& reading) {
  constexpr Bytes word = 4;  // The counters are in octets divided by four.
  const Dir adapters = root.subdirectory("sys/class/infiniband");
  for (const auto& adapter : adapters.entries()) {
    const Dir ports = adapters.subdirectory(adapter.name + "/ports");
    for (const auto& port : ports.subdirectories()) {
      const auto bytes = [&](const char* counter) {
        return scaled(parse_count(ports.read(port.name + "/counters/" + counter).value_or("")), word);
      };
      add_to(reading["node_infiniband_receive_bytes"], bytes("port_rcv_data"));
      add_to(reading["node_infiniband_transmit_bytes"], bytes("port_xmit_data"));
    }
  }
}

// The fifth and sixth figures of a "bytes:" line are what went to and from the server.
void read_nfs(const Dir& root, Reading& reading) {
  std::set<std::string_view> counted;  // Mounts of one export repeat the same line.
  for (auto text = root.read("proc/self/mountstats").value_or(""); !text.empty();) {
    const auto figures = after_prefix(trim(take_until(text, '\n')), "bytes:");
    if (!figures || !counted.insert(*figures).second) continue;
    add_to(reading["node_nfs_read_bytes"], parse_count(word_at(*figures, 4)));
    add_to(reading["node_nfs_write_bytes"], parse_count(word_at(*figures, 5)));
  }
}

// "read_bytes COUNT samples [bytes] MIN MAX SUM"; the line is absent until there has been a read.
void read_lustre(const Dir& root, Reading& reading) {
  // Lustre 2.12 moved these files to debugfs.
  for (const char* place : {"sys/kernel/debug/lustre/llite", "proc/fs/lustre/llite"}) {
    const Dir mounts = root.subdirectory(place);
    for (const auto& mount : mounts.subdirectories()) {
      auto text = mounts.read(mount.name + "/stats");
      if (!text) continue;
      add_to(reading["node_lustre_read_bytes"], 0);
      add_to(reading["node_lustre_write_bytes"], 0);
      while (!text->empty()) {
        const auto line = take_until(*text, '\n');
        const auto sum = parse_count(word_at(line, 6));
        if (word_at(line, 0) == "read_bytes") add_to(reading["node_lustre_read_bytes"], sum);
        if (word_at(line, 0) == "write_bytes") add_to(reading["node_lustre_write_bytes"], sum);
      }
    }
    if (reading["node_lustre_read_bytes"]) return;
  }
}

}  // namespace

Reading read_node(const Dir& root) {
  Reading reading;
  for (const auto read :
       {read_load, read_memory, read_disks, read_network, read_infiniband, read_nfs, read_lustre})
    read(root, reading);
  return reading;
}

}  // namespace crossjack
