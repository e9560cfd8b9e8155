#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/units.h"

// Rows of named values, which output/table/ renders as text, HTML, CSV or JSON.

namespace crossjack {

// How much a text stands out on a terminal.
enum class Tone { plain, strong, faint, good, warning, bad };

struct JobIds {
  std::vector<std::string> first;
  bool more = false;
};

struct DateTime {
  Timestamp time = 0;  // Zero for never.
};

// A value that is already in the words that the reader sees, such as "1.5 GiB". It may be blank.
struct Worded {
  std::string text;
  bool is_figure = false;  // Figures are set to the right.
};

// NaN and an empty text are unknown.
using Cell = std::variant<double, std::string, JobIds, DateTime, Worded>;

struct Field {
  const char* key;    // In JSON and CSV.
  std::string title;  // In text, HTML and violation files.
  Cell value;
  const char* unit = "";
  int decimals = -1;  // Unless this is set, it has as many as it needs, up to four.
  Tone tone = Tone::plain;
};

using Row = std::vector<Field>;

struct Table {
  std::string flag;   // The option that asks for it.
  std::string entry;  // Of the alerts' configuration, if it has one.
  std::string title;
  std::vector<Row> rows;  // All have the same fields.
  std::vector<std::string> notes;
  const char* charted = "";  // The key of the figure that a chart would show.
};

}  // namespace crossjack
