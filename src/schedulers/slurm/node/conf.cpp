#include "schedulers/slurm/node/conf.h"

#include <glob.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "base/hostlist.h"
#include "base/os/dir.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "base/text.h"

namespace crossjack::slurm {
namespace {

// Of one file with all that it includes.
constexpr std::size_t most_conf_bytes = KernelFile::max_bytes;
constexpr std::size_t most_conf_files = 1000;
constexpr std::size_t most_conf_keys = 500'000;
constexpr std::size_t most_conf_names = 500'000;
constexpr int deepest_include = 10;

std::optional<std::string> content_of(const std::string& path) {
  const Dir top(path.starts_with('/') ? "/" : ".");
  const auto text = top.read(path);
  if (const auto status = text ? std::nullopt : top.status(path);
      status && std::cmp_greater_equal(status->st_size, most_conf_bytes))
    log_sparingly("{} is not read, since it takes 16 MiB or more", path);
  return text ? std::optional<std::string>(*text) : std::nullopt;
}

std::vector<std::string> paths_matching(const std::string& pattern) {
  glob_t found{};
  ::glob(pattern.c_str(), 0, nullptr, &found);
  const std::span names(found.gl_pathv, found.gl_pathc);
  std::vector<std::string> paths(names.begin(), names.end());
  ::globfree(&found);
  return paths;
}

bool may_have_basics(const std::string& line) {
  return std::ranges::any_of(std::array{"clustername", "auth", "include"},
                             [&](const char* word) { return ::strcasestr(line.c_str(), word) != nullptr; });
}

// All that is read of a node's line.
constexpr auto node_line_keys = std::to_array<const char*>(
    {"nodename", "state", "cpus", "procs", "boards", "sockets", "socketsperboard", "corespersocket",
     "threadspercore", "corespeccount", "cpuspeclist", "realmemory", "memspeclimit", "gres"});

Figure number_in(const Keys& keys, std::string_view key) {
  auto text = value_of(keys, key);
  const bool in_kilos = text.ends_with('k') || text.ends_with('K');
  text.remove_suffix(in_kilos ? 1 : 0);
  return product(to_number<std::uint32_t>(text), in_kilos ? 1024 : 1);
}

// CpuSpecList has Slurm's own numbers, in which a core's threads follow each other. It reserves whole cores.
double reserved_cores(const Keys& keys, double cpus_on_a_core) {
  Spans cores;
  for (auto list = value_of(keys, "cpuspeclist").substr(0, 4096); !list.empty();) {
    auto range = take_until(list, ',');
    const Figure low = to_number<std::uint16_t>(take_until(range, '-'));
    const Figure high = range.empty() ? low : Figure(to_number<std::uint16_t>(range));
    if (low && high) cores.add({std::floor(*low / cpus_on_a_core), std::floor(*high / cpus_on_a_core) + 1});
  }
  return number_in(keys, "corespeccount").value_or(cores.overlap({0, 0x1p16}));
}

NodeSize size_from(const Keys& keys) {
  const auto number = [&](const char* key) { return number_in(keys, key); };
  const auto rest_of = [](Figure all, double reserved) {
    return all > reserved ? Figure(*all - reserved) : std::nullopt;
  };
  const double threads = std::max(1.0, number("threadspercore").value_or(1));
  Figure sockets = number("sockets");
  if (const Figure on_board = number("socketsperboard")) sockets = *on_board * number("boards").value_or(1);
  Figure cpus = number("cpus") ? number("cpus") : number("procs");
  const double cores = sockets.value_or(1) * number("corespersocket").value_or(1);
  if (!cpus && (sockets || number("corespersocket"))) cpus = cores * threads;
  // A site can count cores as CPUs although each has several threads.
  const double cpus_on_a_core = cpus == cores ? 1 : threads;
  NodeSize size{rest_of(cpus, reserved_cores(keys, cpus_on_a_core) * cpus_on_a_core),
                product(rest_of(number("realmemory"), number("memspeclimit").value_or(0)), mebibyte)};
  // "gpu:a100:4(S:0-1),shard:16"
  for (auto list = value_of(keys, "gres"); !list.empty();) {
    auto entry = take_until(list, ',');
    if (entry = take_until(entry, '('); entry == "gpu" || entry.starts_with("gpu:"))
      add_to(size.gpus, to_number<std::uint16_t>(entry.substr(entry.rfind(':') + 1)).value_or(1));
  }
  return size;
}

constexpr std::size_t longest_default = 4096;

// Calls `visit` with each line's names and keys, and with the defaults that stand before it.
void each_node_line(const std::vector<Keys>& lines, const auto& visit) {
  Keys defaults;
  std::size_t named = 0;
  for (const Keys& line : lines) {
    if (!line.contains("nodename")) continue;
    Keys keys = defaults;
    for (const char* key : node_line_keys)
      if (line.contains(key)) keys[key] = line.at(key);
    if (to_lower(keys["nodename"]) == "default") {
      std::erase_if(keys, [](const auto& each) { return each.second.size() > longest_default; });
      defaults = std::move(keys);
    } else if (auto names = Conf::expand(keys["nodename"], named)) {
      visit(*names, keys);
    }
  }
}

}  // namespace

Conf Conf::local() {
  Conf conf;
  conf.read_local();
  return conf;
}

Conf Conf::local_basics() {
  Conf conf;
  conf.keeps_only_basics_ = true;
  conf.read_local();
  return conf;
}

void Conf::read_local() {
  // The last is where slurmd keeps its copy on a "configless" cluster.
  for (const std::string& path : {environment("SLURM_CONF").value_or("/etc/slurm/slurm.conf"),
                                  std::string("/run/slurm/conf/slurm.conf")}) {
    const auto text = content_of(path);
    if (!text) continue;
    directory_ = path.find('/') == std::string::npos ? "." : path.substr(0, path.rfind('/'));
    read(*text, directory_);
    return;
  }
}

bool Conf::is_full() const {
  const bool full = bytes_ > most_conf_bytes || files_ > most_conf_files || keys_ > most_conf_keys;
  if (full)
    log_sparingly(
        "Slurm's settings are read only in part: with their includes, they have more than 16 MiB, {} files or {} keys",
        format_count(most_conf_files), format_count(most_conf_keys));
  return full;
}

void Conf::include(std::string pattern, const std::string& directory, int depth) {
  if (depth > deepest_include)
    return log_sparingly("Slurm's settings are read only in part: includes go more than {} deep",
                         deepest_include);
  if (const auto mark = pattern.find("%c"); mark != std::string::npos)
    pattern.replace(mark, 2, cluster_.substr(0, 255));
  if (!pattern.starts_with('/')) pattern.insert(0, directory + "/");
  const auto paths = paths_matching(pattern);
  files_ += std::max<std::size_t>(1, paths.size());
  for (const std::string& path : paths)
    if (!is_full()) read(content_of(path).value_or(""), directory, depth);
}

void Conf::read(std::string_view text, const std::string& directory, int depth) {
  bytes_ += text.size();
  while (!text.empty() && !is_full()) {
    const std::string line = take_logical_line(text);
    if (keeps_only_basics_ && !may_have_basics(line)) continue;
    if (to_lower(word_at(line, 0)) == "include") {
      include(std::string(word_at(line, 1)), directory, depth + 1);
    } else if (Keys keys = keys_in(line); !keys.empty()) {
      keys_ += keys.size();
      if (keys.contains("clustername")) cluster_ = to_lower(keys["clustername"]);
      lines_.push_back(std::move(keys));
    }
  }
}

std::string Conf::value(std::string_view key) const {
  const std::string wanted = to_lower(key);
  const auto last =
      std::find_if(lines_.rbegin(), lines_.rend(), [&](const Keys& line) { return line.contains(wanted); });
  return last == lines_.rend() ? "" : last->at(wanted);
}

std::optional<std::vector<std::string>> Conf::expand(std::string_view list, std::size_t& named) {
  if (named > most_conf_names) return std::nullopt;
  auto names = expand_hostlist(list);
  // One that is refused may have cost as much as the longest.
  named += names ? names->size() : max_hosts;
  if (named > most_conf_names)
    log_sparingly(
        "Slurm's settings are read only in part: their lists are faulty, or have more than {} names",
        format_count(most_conf_names));
  return names;
}

std::map<std::string, NodeSize> Conf::node_sizes() const {
  std::map<std::string, NodeSize> sizes;
  each_node_line(lines_, [&](const std::vector<std::string>& names, const Keys& keys) {
    const NodeSize size = size_from(keys);
    for (const std::string& name : names) sizes[name] = size;
  });
  return sizes;
}

std::vector<std::string> Conf::standing_nodes() const {
  std::vector<std::string> standing;
  each_node_line(lines_, [&](std::vector<std::string>& names, const Keys& keys) {
    if (const std::string state = to_lower(value_of(keys, "state")); state != "future" && state != "cloud")
      std::ranges::move(names, std::back_inserter(standing));
  });
  return standing;
}

}  // namespace crossjack::slurm
