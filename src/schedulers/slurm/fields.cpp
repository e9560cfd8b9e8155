#include "schedulers/slurm/fields.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "base/text.h"

namespace crossjack::slurm {
namespace {

struct State {
  std::string_view name;
  std::string_view code;
  bool ended;
};

constexpr auto states = std::to_array<State>({
    // clang-format off
    {"COMPLETED", "CD", true},  {"FAILED", "F", true},          {"CANCELLED", "CA", true},
    {"TIMEOUT", "TO", true},    {"OUT_OF_MEMORY", "OOM", true}, {"NODE_FAIL", "NF", true},
    {"PREEMPTED", "PR", true},  {"BOOT_FAIL", "BF", true},      {"DEADLINE", "DL", true},
    {"REQUEUED", "RQ", true},   {"RESIZING", "RS", true},       {"REVOKED", "RV", true},
    {"PENDING", "PD", false},   {"RUNNING", "R", false},        {"SUSPENDED", "S", false},
    // clang-format on
});

// "1,234,567" without its marks. Other text stays as it is.
std::string ungrouped(std::string_view text, std::string_view marks) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool before_group = i > 0 && i + 3 < text.size() && all_digits(text.substr(i + 1, 3)) &&
                              (i + 4 == text.size() || !is_digit(text[i + 4]));
    if (!before_group || marks.find(text[i]) == std::string_view::npos) plain += text[i];
  }
  return plain;
}

std::string with_decimal_point(std::string text) {
  std::ranges::replace(text, ',', '.');
  return text;
}

}  // namespace

bool is_no_value(std::string_view text) {
  static constexpr std::array<std::string_view, 15> words{
      "unknown", "none", "none assigned", "unlimited", "partition_limit", "partition_+", "invalid", "n/a",
      "#n/a",    "na",   "nan",           "null",      "(null)",          "-",           "--"};
  if (text.empty() || is_digit(text.front())) return text.empty();
  return std::ranges::any_of(words, [&](std::string_view word) {
    return word.size() == text.size() && (word.front() | 0x20) == (text.front() | 0x20) &&
           word == to_lower(text);
  });
}

bool is_unset_number(std::string_view text) {
  static constexpr std::array<std::string_view, 5> starts{"49710-06:28:1", "2982616-04:1", "2106-02-0",
                                                          "1970-01-01", "1969-12-31"};
  if (text.size() < 2 || !is_digit(text.front())) return false;
  const auto digits = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  if (digits >= 19) return true;
  if (digits == text.size()) return digits == 10 && text >= "4294967280" && text <= "4294967295";
  if (text[digits] == ':') return false;
  if (text.back() == '?') return text.front() != '0';  // sacct has no letter for a unit beyond P.
  if (text[digits] == '-')
    return digits >= 9 || std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
  const auto is_in_number = [](char c) { return is_digit(c) || c == '.'; };
  const auto end = static_cast<std::size_t>(std::ranges::find_if_not(text, is_in_number) - text.begin());
  const auto power = std::string_view("KMGTPE").find(end < text.size() ? text[end] : ' ');
  constexpr std::size_t fewest_digits = 16;  // Of such a size in bytes.
  if (power == std::string_view::npos || digits + 3 * (power + 1) < fewest_digits ||
      std::ranges::any_of(text.substr(end), is_digit))
    return false;
  const Bytes bytes = to_number<double>(text.substr(0, end)).value_or(0) * std::pow(kibibyte, power + 1);
  // 32 bits of mebibytes, or 64 of bytes.
  return bytes > 1e18 || std::abs(bytes - 0x1p32 * mebibyte) <= 4 * mebibyte;
}

bool is_record_id(std::string_view text) {
  // sacct cuts a long range of tasks short, with dots.
  const auto job = text.find('[') == std::string_view::npos ? take_until(text, '.') : std::exchange(text, {});
  const auto mark = std::min(job.find_first_of("_+"), job.size());
  if (!all_digits(job.substr(0, mark)) || mark > 10) return false;
  const auto is_in_step = [](char c) { return is_digit(c) || is_letter(c) || c == '+'; };
  if (!std::ranges::all_of(text, is_in_step)) return false;
  if (mark == job.size() || all_digits(job.substr(mark + 1))) return true;
  return job.substr(mark).starts_with("_[") &&
         job.find_first_not_of("0123456789,-:%.]", mark + 2) == std::string_view::npos;
}

Figure parse_count(std::string_view text) {
  if (const auto plain = to_number<std::uint32_t>(text)) return *plain;
  constexpr double highest = 1e10;
  if (text.ends_with('K') || text.ends_with('M'))
    return parse_memory(text, 1) <= highest ? parse_memory(text, 1) : std::nullopt;
  // No count has a fraction, so the dot in "1.440" marks thousands. In "1.000" it might not.
  const bool in_doubt = text.ends_with(".000") && std::ranges::count(text, '.') == 1;
  const Figure number = to_number<double>(with_decimal_point(ungrouped(text, ",. '")));
  if (in_doubt || !number || *number < 0 || *number > highest || *number != std::floor(*number))
    return std::nullopt;
  return number;
}

Figure parse_duration(std::string_view text) {
  std::optional<std::uint32_t> days = 0;
  const auto days_end = text.find_first_of("- ");
  if (days_end != std::string_view::npos) {
    days = to_number<std::uint32_t>(text.substr(0, days_end));
    const bool in_words = text[days_end] == ' ';
    text.remove_prefix(days_end + 1);
    if (in_words && !to_lower(take_word(text)).starts_with("day")) return std::nullopt;
    text = trim(text);
  }
  const auto colons = std::ranges::count(text, ':');
  const bool has_hours = colons == 2 || days_end != std::string_view::npos;
  if (!days || text.empty() || text.ends_with(':') || colons > 2 || (colons == 0 && !has_hours))
    return std::nullopt;
  Seconds seconds = *days * day;
  for (int unit = has_hours ? 3600 : 60; !text.empty(); unit /= 60) {
    const auto part = take_until(text, ':');
    const Figure whole = to_number<std::uint32_t>(part);
    const Figure number = whole ? whole : to_number<double>(with_decimal_point(std::string(part)));
    if (!number || *number < 0 || *number > 1e9) return std::nullopt;
    seconds += *number * unit;
  }
  return seconds;
}

Figure parse_memory(std::string_view text, Bytes bare_unit) {
  if (const Figure size = parse_size(text, bare_unit)) return size;
  return text.empty() ? std::nullopt : parse_size(with_decimal_point(ungrouped(text, ", '")), bare_unit);
}

std::string state_name_in(std::string_view text) {
  if (is_known_state(text)) return std::string(text);
  std::string name = to_upper(text.substr(0, 64));
  if (const auto by = name.find(" BY "); by != std::string::npos && name.find('|') == std::string::npos)
    name.resize(by);
  const bool cut_short = name.ends_with('+');
  if (cut_short) name.pop_back();
  std::ranges::replace(name, ' ', '_');
  if (name.empty() || !std::ranges::all_of(name, [](char c) { return is_letter(c) || c == '_'; })) return "";
  for (const State& state : states)
    if (name == state.code || (cut_short && state.name.starts_with(name))) return std::string(state.name);
  return name;
}

bool is_known_state(std::string_view state) {
  return std::ranges::find(states, state, &State::name) != states.end();
}

bool has_ended(JobState state) {
  const auto* const known = std::ranges::find(states, name_of(state), &State::name);
  return known != states.end() && known->ended;
}

std::optional<ExitCode> parse_exit_code(std::string_view text) {
  const auto status = to_number<std::uint32_t>(take_until(text, ':'));
  // A spreadsheet takes "1:0" for a time of day, and saves "01:00:00".
  const auto signal = text.empty() ? 0U : to_number<std::uint32_t>(take_until(text, ':'));
  if (!status || !signal) return std::nullopt;
  // Slurm marks an out-of-memory kill as signal 125, which does not exist.
  return ExitCode{static_cast<double>(*status),
                  *signal > 0 && *signal <= 64 ? Figure(*signal) : std::nullopt};
}

std::string_view tres_entry(std::string_view tres, std::string_view name) {
  while (!tres.empty()) {
    auto entry = take_until(tres, ',');
    const auto key = trim(take_until(entry, '='));
    if (key.size() == name.size() && (key == name || to_lower(key) == name)) return entry;
  }
  return {};
}

Figure count_gpus(std::string_view tres) {
  if (tres.empty()) return std::nullopt;
  if (tres.find('/') == std::string_view::npos) return 0;
  if (const auto total = to_number<std::uint32_t>(tres_entry(tres, "gres/gpu"))) return *total;
  double by_type = 0;
  while (!tres.empty())
    if (auto entry = take_until(tres, ','); to_lower(take_until(entry, '=')).starts_with("gres/gpu:"))
      by_type += to_number<std::uint32_t>(entry).value_or(0);
  return by_type;
}

std::string_view gpu_type_in(std::string_view tres) {
  constexpr std::string_view mark = "gres/gpu:";
  const auto at = tres.find(mark);
  if (at == std::string_view::npos || at != tres.rfind(mark)) return {};
  tres.remove_prefix(at + mark.size());
  return tres.substr(0, tres.find_first_of("=,"));
}

Figure RequestedMemory::total(Figure cpus, Figure nodes) const {
  const Figure times = per == Per::job ? 1 : per == Per::cpu ? cpus : nodes;
  return times > 0.0 && bytes > 0 ? Figure(bytes * *times) : std::nullopt;
}

std::optional<RequestedMemory> parse_requested_memory(std::string_view text) {
  using Per = RequestedMemory::Per;
  // Before 17.02 the top bit of 32 meant "for each CPU", and upgraded databases print it as part of the size.
  constexpr Bytes old_flag = 0x1p31 * mebibyte;
  const std::string suffix = to_lower(text.substr(text.empty() ? 0 : text.size() - 1));
  const Per per = suffix == "c" ? Per::cpu : suffix == "n" ? Per::node : Per::job;
  if (per != Per::job || suffix == "?") text.remove_suffix(1);
  const Figure bytes = parse_memory(text, mebibyte);
  if (!bytes) return std::nullopt;
  if (per == Per::node && *bytes >= old_flag) return RequestedMemory{*bytes - old_flag, Per::cpu};
  return RequestedMemory{*bytes, per};
}

}  // namespace crossjack::slurm
