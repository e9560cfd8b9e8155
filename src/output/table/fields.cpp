#include "base/calendar_time.h"
#include "base/text.h"
#include "output/table/table.h"

namespace crossjack::views {

Field text_field(std::string title, std::string text, Tone tone) {
  return {.key = "", .title = std::move(title), .value = Worded{std::move(text)}, .tone = tone};
}

Field figure_field(std::string title, std::string text, Tone tone) {
  return {.key = "", .title = std::move(title), .value = Worded{std::move(text), true}, .tone = tone};
}

Field figure_field(std::string title, Figure figure, std::string (*format)(double)) {
  return figure_field(std::move(title), cell(figure, format));
}

bool is_figure(const Field& field) {
  const auto* worded = std::get_if<Worded>(&field.value);
  return worded != nullptr ? worded->is_figure : std::holds_alternative<double>(field.value);
}

std::string bare_value(const Field& field) {
  if (const auto* number = std::get_if<double>(&field.value)) {
    if (!std::isfinite(*number)) return "";
    if (field.decimals >= 0) return fmt::format("{:.{}f}", *number, field.decimals);
    return fmt::format("{:.15g}", std::round(*number * 1e4) / 1e4 + 0.0);  // Adding zero turns -0 into 0.
  }
  if (const auto* ids = std::get_if<JobIds>(&field.value))
    return join(ids->first, ",") + (ids->more ? "+" : "");
  if (const auto* date = std::get_if<DateTime>(&field.value))
    return date->time > 0 ? local_minute(date->time) : "";
  if (const auto* worded = std::get_if<Worded>(&field.value)) return worded->text;
  return std::get<std::string>(field.value);
}

std::string shown_value(const Field& field) {
  const std::string value = bare_value(field);
  return value.empty() && !std::holds_alternative<Worded>(field.value) ? "-" : printable(value) + field.unit;
}

}  // namespace crossjack::views
