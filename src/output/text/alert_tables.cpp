#include "output/text/alert_tables.h"

#include <algorithm>

#include "base/calendar_time.h"
#include "base/text.h"
#include "model/json/mapping.h"
#include "output/escapes.h"
#include "output/text/screen.h"

namespace crossjack::views {
namespace {

void write_fields(JsonWriter& key, const alerts::Row& row) {
  for (const alerts::Field& field : row) {
    if (const auto* number = std::get_if<double>(&field.value)) {
      key.whole(field.key, *number);
    } else if (const auto* ids = std::get_if<alerts::JobIds>(&field.value)) {
      key(field.key, ids->first);
      key(fmt::format("more_{}", field.key), ids->more);
    } else if (const auto* moment = std::get_if<alerts::Moment>(&field.value)) {
      key.whole_if(moment->time > 0, field.key, std::floor(moment->time));
    } else {
      key(field.key, bare_value(field));
    }
  }
}

}  // namespace

std::string bare_value(const alerts::Field& field) {
  if (const auto* number = std::get_if<double>(&field.value)) {
    if (!std::isfinite(*number)) return "";
    return field.decimals < 0 ? fmt::format("{:.12g}", *number + 0.0)
                              : fmt::format("{:.{}f}", *number, field.decimals);
  }
  if (const auto* ids = std::get_if<alerts::JobIds>(&field.value))
    return join(ids->first, ",") + (ids->more ? "+" : "");
  if (const auto* moment = std::get_if<alerts::Moment>(&field.value))
    return moment->time > 0 ? local_minute(moment->time) : "";
  return std::get<std::string>(field.value);
}

std::string shown_value(const alerts::Field& field) {
  const std::string value = bare_value(field);
  return value.empty() ? "-" : printable(value) + field.unit;
}

std::string period_text(Span period) {
  return fmt::format("{} to {}", local_minute(period.from), local_minute(period.to));
}

std::string scope_text(const alerts::AdminReport& report) {
  if (!report.jobs) return period_text(report.period);
  return fmt::format("{}: {} job{}", period_text(report.period), format_count(*report.jobs),
                     report.jobs == 1U ? "" : "s");
}

std::string rows_text(const std::vector<alerts::Row>& rows, std::string_view indent) {
  if (rows.empty()) return "";
  std::vector<std::string> lines(rows.size() + 1, std::string(indent));
  for (std::size_t column = 0; column < rows.front().size(); ++column) {
    const alerts::Field& first = rows.front()[column];
    std::vector<std::string> cells{std::string(trim(first.title))};
    for (const alerts::Row& row : rows) cells.push_back(shown_value(row[column]));
    std::vector<std::size_t> widths;
    std::ranges::transform(cells, std::back_inserter(widths), [](const std::string& cell) {
      return fitting_prefix(cell, std::string::npos).columns;
    });
    const std::size_t widest = std::ranges::max(widths);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::size_t spare = widest - widths[i];
      const std::size_t before = std::holds_alternative<double>(first.value) ? spare : 0;
      lines[i].append(before, ' ').append(cells[i]).append(spare - before + 2, ' ');
    }
  }
  std::string text;
  for (const std::string& line : lines) text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  return text;
}

std::string admin_text(const alerts::AdminReport& report, bool colour) {
  Screen screen(colour);
  screen.paragraph({}, {scope_text(report), Tone::strong});
  for (const std::string& note : report.notes) screen.paragraph({}, {note, Tone::warning});
  std::string text = screen.text();
  bool found_any = false;
  for (const alerts::Table& table : report.tables) {
    if (table.rows.empty() && !report.show_empty) continue;
    found_any = true;
    Screen head(colour);
    head.unbroken({table.title, Tone::strong});
    Screen foot(colour);
    for (const std::string& note : table.notes) foot.paragraph({"  "}, {note, Tone::faint});
    text += fmt::format("\n{}{}{}", head.text(),
                        table.rows.empty() ? "  None.\n" : rows_text(table.rows, "  "), foot.text());
  }
  return found_any ? text : text + "\nNothing to report.\n";
}

std::string admin_json(const alerts::AdminReport& report) {
  // A row to a line, which takes a fraction of the memory of a whole document.
  std::vector<std::pair<std::string, std::vector<std::string>>> lists;
  for (const alerts::Table& table : report.tables) {
    if (lists.empty() || lists.back().first != table.flag) lists.push_back({table.flag, {}});
    for (const alerts::Row& row : table.rows) {
      const auto object = [&](JsonWriter& key) {
        key.if_any("entry", table.entry);
        write_fields(key, row);
      };
      lists.back().second.emplace_back(trim(JsonWriter::write(object).line()));
    }
  }
  std::vector<std::string> members;
  members.reserve(lists.size());
  for (const auto& [flag, rows] : lists)
    members.push_back(rows.empty() ? fmt::format("  \"{}\": []", flag)
                                   : fmt::format("  \"{}\": [\n    {}\n  ]", flag, join(rows, ",\n    ")));
  return fmt::format("{{\n{}\n}}\n", join(members, ",\n"));
}

std::string admin_csv(const alerts::AdminReport& report) {
  std::vector<std::string> keys{"table", "entry"};
  for (const alerts::Table& table : report.tables)
    for (const alerts::Field& field : table.rows.empty() ? alerts::Row() : table.rows.front())
      if (std::ranges::count(keys, field.key) == 0) keys.emplace_back(field.key);
  std::string text = join(keys, ",") + "\n";
  for (const alerts::Table& table : report.tables) {
    for (const alerts::Row& row : table.rows) {
      std::vector<std::string> cells{table.flag, csv_text(table.entry)};
      cells.resize(keys.size());
      for (const alerts::Field& field : row)
        cells[static_cast<std::size_t>(std::ranges::find(keys, field.key) - keys.begin())] =
            std::holds_alternative<double>(field.value) ? bare_value(field) : csv_text(bare_value(field));
      text += join(cells, ",") + "\n";
    }
  }
  return text;
}

}  // namespace crossjack::views
