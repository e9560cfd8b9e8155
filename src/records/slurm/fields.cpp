#include "records/slurm/fields.h"

#include <cstdint>

#include "model/text.h"

namespace crossjack::slurm {

Figure parse_duration(std::string_view text) {
  std::optional<std::uint32_t> days = 0;
  if (text.find('-') != std::string_view::npos) days = to_number<std::uint32_t>(take_until(text, '-'));
  const auto parts = split(text, ':');
  if (!days || parts.size() < 2 || parts.size() > 3) return std::nullopt;
  Seconds seconds = 0;
  for (const auto part : parts) {
    const auto number = to_number<double>(part);
    if (!number || *number < 0 || *number > 1e9) return std::nullopt;
    seconds = seconds * 60 + *number;
  }
  return *days * day + seconds;
}

std::string_view tres_entry(std::string_view tres, std::string_view name) {
  while (!tres.empty()) {
    auto entry = take_until(tres, ',');
    if (take_until(entry, '=') == name) return entry;
  }
  return {};
}

Figure count_gpus(std::string_view tres) {
  if (tres.empty()) return std::nullopt;
  if (const auto total = to_number<std::uint32_t>(tres_entry(tres, "gres/gpu"))) return *total;
  double by_type = 0;
  for (auto entry : split(tres, ','))
    if (take_until(entry, '=').starts_with("gres/gpu:"))
      by_type += to_number<std::uint32_t>(entry).value_or(0);
  return by_type;
}

Figure parse_requested_memory(std::string_view text, Figure cpus, Figure nodes) {
  Figure times = 1;
  if (text.ends_with('c') || text.ends_with('n')) {
    times = text.ends_with('c') ? cpus : nodes;
    text.remove_suffix(1);
  }
  const Figure size = parse_size(text, mebibyte);
  if (!size || !times || *size == 0) return std::nullopt;  // Zero asks for all of a node, whatever that is.
  return *size * *times;
}

}  // namespace crossjack::slurm
