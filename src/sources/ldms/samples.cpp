#include "sources/ldms/samples.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/os/files.h"
#include "base/text.h"

namespace crossjack::ldms {
namespace {

constexpr std::size_t largest_listing = 256 << 20;
constexpr std::size_t most_files = 10'000;

void read_one(const std::string& path, const Wanted& wanted, const Take& take) {
  std::string start(256, '\0');
  std::ifstream file(path);
  if (!file) throw Error("cannot read {}: {}", path, errno_text());
  start.resize(
      static_cast<std::size_t>(file.read(start.data(), static_cast<std::streamsize>(start.size())).gcount()));
  const auto first = trim(without_bom(start));
  if (first.empty()) return;
  try {
    if (first.starts_with('{') || first.find("consistent, last update: ") != std::string_view::npos) {
      const std::string text = read_file(path, largest_listing);
      read_listings(without_bom(text), wanted, take);
    } else {
      read_store_csv(path, wanted, take);
    }
  } catch (const Error& error) {
    throw Error("{}: {}", path, error.what());
  }
}

// No sampler gives a value below zero or beyond 64 bits, and sums of such would overflow.
Figure if_plausible(Figure value) { return value >= 0.0 && value <= 0x1p64 ? value : std::nullopt; }

}  // namespace

Reading reading_of(const Values& given) {
  const auto value = [&](std::string_view name) { return if_plausible(given(name)); };
  constexpr Seconds jiffy = 0.01;
  const auto sum = [&](std::initializer_list<std::string_view> names, double scale) {
    Figure total;
    for (const std::string_view name : names) add_to(total, value(name));
    return product(total, scale);
  };
  Reading reading;
  if (value("user") && value("idle")) {
    reading["cpu_user_seconds"] = sum({"user", "nice"}, jiffy);
    reading["cpu_system_seconds"] = sum({"sys", "system", "irq", "softirq"}, jiffy);
    reading["cpu_seconds"] = sum({"user", "nice", "sys", "system", "irq", "softirq"}, jiffy);
    reading["cpus"] = value("cores_up");
  }
  if (value("AnonPages")) {
    reading["memory_used_bytes"] = sum({"AnonPages", "Shmem"}, kibibyte);
    reading["memory_limit_bytes"] = sum({"MemTotal"}, kibibyte);
    if (const Figure cached = value("Cached"))
      reading["memory_cache_bytes"] = std::max(0.0, *cached - value("Shmem").value_or(0)) * kibibyte;
  }
  return reading;
}

std::vector<Figure> others_of(const Values& value, const Wanted& wanted) {
  std::vector<Figure> values;
  for (const std::string& name : wanted.others) {
    Figure& sum = values.emplace_back(if_plausible(value(name)));
    if (sum) continue;
    for (int i = 0; const Figure part = value(name + std::to_string(i)); ++i) add_to(sum, if_plausible(part));
  }
  return values;
}

void read_path(const std::string& path, const Wanted& wanted, const Take& take) {
  namespace fs = std::filesystem;
  try {
    if (!fs::is_directory(path)) return read_one(path, wanted, take);
    std::size_t files = 0;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
      const std::string name = entry.path().filename();
      // store_csv keeps headings and types in files of their own.
      if (!entry.is_regular_file() || name.starts_with('.') || name.find(".HEADER") != std::string::npos ||
          name.find(".KIND") != std::string::npos)
        continue;
      if (++files > most_files) throw Error("{} has more than {} files", path, most_files);
      read_one(entry.path(), wanted, take);
    }
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot read {}: {}", path, error.code().message());
  }
}

}  // namespace crossjack::ldms
