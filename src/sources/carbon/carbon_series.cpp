#include "sources/carbon/carbon_series.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/calendar_time.h"
#include "base/csv.h"
#include "base/json_limits.h"
#include "base/text.h"
#include "base/times.h"

namespace crossjack {
namespace {

constexpr double highest_intensity = 5000;

double checked_intensity(Figure grams, std::string_view place) {
  if (!grams || *grams < 0 || *grams > highest_intensity)
    throw Error("{} has no intensity from 0 to {} g/kWh", place, highest_intensity);
  return *grams;
}

IntensitySeries series_in_json(std::string_view text) {
  const auto json = nlohmann::json::parse(checked_json(text, {.depth = 8}), nullptr, false);
  const auto first_of = [](const nlohmann::json& object, std::initializer_list<const char*> pointers) {
    for (const char* name : pointers)
      if (const nlohmann::json::json_pointer pointer(name);
          object.contains(pointer) && !object.at(pointer).is_null())
        return &object.at(pointer);
    return static_cast<const nlohmann::json*>(nullptr);
  };
  // Electricity Maps' latest figure comes alone. In Great Britain, a region's list is within a list of
  // regions.
  const nlohmann::json alone =
      json.contains("carbonIntensity") ? nlohmann::json::array({json}) : nlohmann::json();
  if (first_of(json, {"/data/1/data", "/data/0/regions", "/data/regions"}) != nullptr)
    throw Error("it has the figures of several regions; ask for one, as with /regional/regionid/13");
  const nlohmann::json* list = alone.is_array() ? &alone
                               : json.is_object()
                                   ? first_of(json, {"/history", "/data/data", "/data/0/data", "/data"})
                                   : &json;
  if (list == nullptr || !list->is_array()) throw Error("it is not JSON with a list in `history` or `data`");
  IntensitySeries series;
  TimeReader times;
  for (const nlohmann::json& entry : *list) {
    const auto* const time = first_of(entry, {"/datetime", "/from", "/time"});
    const auto* const grams =
        first_of(entry, {"/carbonIntensity", "/intensity/actual", "/intensity/forecast", "/intensity"});
    const auto moment =
        time != nullptr && time->is_string() ? times.read(time->get<std::string>()) : std::nullopt;
    if (!moment) throw Error("an entry has no time in `datetime` or `from`");
    if (grams != nullptr && !grams->is_object())
      series[moment->earlier] =
          checked_intensity(grams->is_number() ? Figure(grams->get<double>()) : std::nullopt, "an entry");
  }
  return series;
}

struct SeriesLayout {
  char separator = ',';
  std::size_t time = 0;
  std::size_t grams = 1;
  bool in_utc = false;
};

// Electricity Maps has direct and life-cycle figures; the yearly ones here are of the life cycle.
std::optional<SeriesLayout> layout_of(std::string_view heading) {
  for (const char separator : {'\t', ';', ',', '|'}) {
    const auto names = csv_cells(to_lower(heading), separator, "a line at its top");
    const auto column = [&](std::initializer_list<std::string_view> words) -> std::optional<std::size_t> {
      for (const std::string_view word : words)
        for (std::size_t i = 0; i < names.size(); ++i)
          if (names[i].find(word) != std::string::npos) return i;
      return std::nullopt;
    };
    const auto time = column({"datetime", "time", "date", "from", "hour"});
    const auto grams = column({"life cycle", "(lca)", "intensity", "co2", "gram", "kwh"});
    if (time && grams && time != grams)
      return SeriesLayout{separator, *time, *grams, names[*time].find("utc") != std::string::npos};
  }
  return std::nullopt;
}

bool has_offset(std::string_view time) {
  const auto clock = time.find(':');
  return all_digits(time) ||
         (clock != std::string_view::npos && time.find_first_of("+-ZzUuGg", clock) != std::string_view::npos);
}

IntensitySeries series_in_table(std::string_view text, TimeReader& times, std::string& ambiguity) {
  constexpr std::size_t most_lines_above = 1000;
  IntensitySeries series;
  std::optional<SeriesLayout> layout;
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto line = take_until(text, line_end);
    if (line.find_first_not_of(" \t\r,;|\"") == std::string_view::npos) continue;
    if (!layout) {
      if (number > most_lines_above) break;
      layout = layout_of(line);
      continue;
    }
    const std::string place = fmt::format("line {}", number);
    const auto cells = csv_cells(line, layout->separator, place);
    const auto cell = [&](std::size_t column) { return column < cells.size() ? cells[column] : ""; };
    std::string grams = cell(layout->grams);
    const std::string time = cell(layout->time);
    const bool is_blank =
        std::ranges::count(std::array{"n/a", "na", "#n/a", "nan", "null", "-"}, to_lower(grams)) > 0;
    if (is_blank || to_lower(time) == "total") continue;
    try {
      const auto moments =
          times.read(layout->in_utc && !time.empty() && !has_offset(time) ? time + " UTC" : time);
      // A title may have looked like the heading.
      if (const auto later = !moments && series.empty() ? layout_of(line) : std::nullopt) {
        layout = later;
        continue;
      }
      if (time.empty() && series.empty()) continue;  // A row of units.
      if (!moments) throw Error("line {} has '{}' where a time should be", number, time.substr(0, 40));
      std::ranges::replace(grams, ',', '.');
      // The hour that comes twice when the clocks go back is listed twice.
      if (!grams.empty())
        series[series.contains(moments->earlier) ? moments->later : moments->earlier] =
            checked_intensity(to_number<double>(grams), place);
    } catch (const AmbiguousDate&) {
      ambiguity = fmt::format(
          "line {} has '{}', and no date shows whether the day or the month comes first; write dates as 2026-03-04",
          number, time);
    }
  }
  if (!layout) throw Error("it has no heading such as `time,intensity`");
  if (series.empty() && ambiguity.empty()) throw Error("it has no figures below its heading");
  return series;
}

}  // namespace

IntensitySeries parse_carbon_series(std::string_view text) {
  text = without_bom(text);
  if (text.find('\0') != std::string_view::npos) throw Error("it is not plain text; save it as UTF-8");
  if (trim(text).starts_with('{') || trim(text).starts_with('[')) return series_in_json(text);
  TimeReader times;
  std::string ambiguity;
  IntensitySeries series = series_in_table(text, times, ambiguity);
  if (ambiguity.empty()) return series;
  if (times.order() == DateOrder::unknown) throw Error("{}", ambiguity);
  return series_in_table(text, times, ambiguity);
}

std::string carbon_series_text(const IntensitySeries& series) {
  std::string text = "time,intensity\n";
  for (const auto& [time, grams] : series)
    text += fmt::format("{:%Y-%m-%dT%H:%M:%S}Z,{}\n", utc_calendar(time), grams);
  return text;
}

}  // namespace crossjack
