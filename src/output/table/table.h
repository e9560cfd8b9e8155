#pragma once

#include "model/json/mapping.h"
#include "model/table.h"
#include "output/text/screen.h"

// Rows as text, HTML, CSV and JSON. In each form a user's text stays text, and never becomes a terminal's
// escape, markup or a spreadsheet's formula. The first row gives the titles, so no rows give no heading.

namespace crossjack::views {

// Fields that are only for people to read.
Field text_field(std::string title, std::string text, Tone tone = Tone::plain);
Field figure_field(std::string title, std::string text, Tone tone = Tone::plain);
Field figure_field(std::string title, Figure figure, std::string (*format)(double));  // "?" if it is unknown.

bool is_figure(const Field& field);
// Without its unit, and not yet escaped; empty if it is unknown.
std::string bare_value(const Field& field);
// With its unit, and printable; "-" if it is unknown.
std::string shown_value(const Field& field);

struct TextLayout {
  static constexpr std::size_t none = std::string::npos;

  Tone heading = Tone::faint;
  std::size_t widest_cell = 22;
  std::size_t widest_line = Screen::columns;
  std::size_t shrinking_column = none;  // It gives way when the table is wider than the screen.
  bool may_narrow_gaps = false;         // To one blank, before that column gets very narrow.
  std::string_view indent;
};

// After a blank line.
void show_table(Screen& screen, const std::vector<Row>& rows, const TextLayout& layout = {});
// Without colour, and with nothing cut off.
std::string rows_text(const std::vector<Row>& rows, std::string_view indent = "");

// The field whose key is `charted` gets a bar beside it.
std::string rows_html(const std::vector<Row>& rows, std::string_view charted = "");

std::string csv_heading(const Row& row);
std::string csv_line(const Row& row);

// As keys of a JSON object.
void write_fields(JsonWriter& key, const Row& row);

}  // namespace crossjack::views
