#include "output/text/roofline_view.h"

#include <fmt/core.h>

#include "base/text.h"
#include "output/escapes.h"
#include "output/json/roofline_keys.h"
#include "output/table/table.h"

namespace crossjack::views {
namespace {

std::string precise_duration(Seconds seconds) {
  return seconds < 1 ? format_amount(seconds * 1000) + "ms" : format_duration(seconds);
}

std::vector<Row> point_rows(const Roofline& roofline) {
  std::vector<Row> rows;
  for (const RooflinePoint& point : roofline.points) {
    const bool lacks_brackets = point.kind == "function" && point.name.find('(') == std::string::npos;
    rows.push_back({text_field("Point", clip(point.name + (lacks_brackets ? "()" : ""), 24)),
                    text_field("Bound", point.bound), figure_field("Time", point.seconds, precise_duration),
                    figure_field("Rate", point.flops_per_second, format_flops),
                    figure_field("FLOP/byte",
                                 point.bytes == 0.0 ? "in cache" : cell(point.flops_per_byte, format_amount)),
                    figure_field("Of roof", point.share_of_attainable, format_percent)});
  }
  return rows;
}

// A row for each roof, and a column for each number of cores.
std::vector<Row> roof_rows(const Roofline& roofline) {
  const auto title_of = [](const Roof& roof) { return count_of(roof.cores.value_or(1), "core"); };
  Row blank{text_field("Roof", "")};
  for (const Roof& roof : roofline.roofs)
    if (blank.back().title != title_of(roof)) blank.push_back(figure_field(title_of(roof), ""));
  std::vector<Row> rows;
  for (const Roof& roof : roofline.roofs) {
    auto row = std::ranges::find(rows, roof.name, [](const Row& each) { return bare_value(each.front()); });
    if (row == rows.end()) row = rows.insert(rows.end(), blank);
    row->front() = text_field("Roof", roof.name);
    *std::ranges::find(*row, title_of(roof), &Field::title) = figure_field(
        title_of(roof), (roof.kind == roof_kind::compute ? format_flops : format_bandwidth)(roof.per_second));
  }
  return rows;
}

}  // namespace

std::string roofline_json(const Roofline& roofline) {
  const RooflinePoint whole = roofline.points.empty() ? RooflinePoint{} : roofline.points.front();
  const auto keys = [&](JsonWriter& key) {
    key("schema", 1);
    key.whole("flops", whole.flops);
    key.whole("bytes", whole.bytes);
    key("seconds", whole.seconds);
    key("bound", whole.bound);
    Keys<Roofline>::list(key, roofline);
  };
  return JsonWriter::write(keys).indented();
}

std::string roofline_text(const Roofline& roofline, bool colour) {
  Screen screen(colour);
  screen.line({{"Roofline", Tone::strong}, {"  " + roofline.machine, Tone::faint}});
  screen.gap();
  if (!roofline.points.empty()) {
    screen.paragraph({""}, {roofline.verdict, Tone::strong});
    screen.gap();
    show_table(screen, point_rows(roofline));
    screen.gap();
  }
  show_table(screen, roof_rows(roofline));
  screen.gap();
  if (!roofline.advice.empty()) screen.line({{"What to try", Tone::strong}});
  int number = 0;
  for (const std::string& text : roofline.advice) screen.paragraph({fmt::format("{}. ", ++number)}, {text});
  screen.gap();
  for (const std::string& text : roofline.notes) screen.paragraph({""}, {text, Tone::faint});
  return screen.text();
}

std::string roofline_page(const Roofline& roofline) {
  std::string html = fmt::format(
      "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" "
      "content=\"width=device-width\"><title>Roofline</title>\n<style>:root{{color-scheme:light dark}}"
      "body{{font:16px/1.5 system-ui,sans-serif;max-width:720px;margin:2em auto;padding:0 1em}}"
      "svg{{max-width:100%;height:auto}}table{{margin:1em 0}}td,th{{padding:0 1.2em 0 "
      "0;text-align:left}}</style>\n"
      "<main><h1>Roofline</h1><p><strong>{}</strong></p>\n",
      html_text(roofline.verdict));
  for (const std::string& text : roofline.advice) html += fmt::format("<p>{}</p>\n", html_text(text));
  html += roofline_svg(roofline);
  html += rows_html(point_rows(roofline)) + rows_html(roof_rows(roofline));
  for (const std::string& text : roofline.notes)
    html += fmt::format("<p><small>{}</small></p>\n", html_text(text));
  return html + "</main></html>\n";
}

void show_roofline(Screen& screen, const Roofline& roofline) {
  screen.gap();
  screen.line({{roofline.subject == "gpu" ? "GPU roofline" : "Roofline", Tone::strong},
               {roofline.derived ? "  derived, not counted" : "  from LDMS", Tone::faint}});
  screen.paragraph({""}, {fmt::format("{} {}", roofline.verdict, join(roofline.advice, " "))});
  screen.paragraph({""}, {join(roofline.notes, " "), Tone::faint});
}

std::string roofs_json(const std::vector<Roof>& roofs) { return JsonWriter::write(roofs).indented(); }

std::vector<Roof> roofs_from_json(std::string_view text) {
  std::vector<Roof> roofs;
  try {
    JsonReader::read(JsonTree::parse(text, 2).view(), roofs);
  } catch (const UnexpectedJson&) {
    roofs.clear();
  }
  return roofs;
}

}  // namespace crossjack::views
