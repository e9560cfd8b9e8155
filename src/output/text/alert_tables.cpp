#include "output/text/alert_tables.h"

#include <algorithm>

#include "base/calendar_time.h"
#include "base/text.h"
#include "output/table/table.h"

namespace crossjack::views {

std::string period_text(Span period) {
  return fmt::format("{} to {}", local_minute(period.from), local_minute(period.to));
}

std::string scope_text(const alerts::AdminReport& report) {
  if (!report.jobs) return period_text(report.period);
  return fmt::format("{}: {} job{}", period_text(report.period), format_count(*report.jobs),
                     report.jobs == 1U ? "" : "s");
}

std::string admin_text(const alerts::AdminReport& report, bool colour) {
  Screen screen(colour);
  screen.paragraph({}, {scope_text(report), Tone::strong});
  for (const std::string& note : report.notes) screen.paragraph({}, {note, Tone::warning});
  std::string text = screen.text();
  bool found_any = false;
  for (const Table& table : report.tables) {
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
  // Each row is written by itself, on one line. A tree of the whole report would take several times the
  // memory.
  std::vector<std::pair<std::string, std::vector<std::string>>> lists;
  for (const Table& table : report.tables) {
    if (lists.empty() || lists.back().first != table.flag) lists.push_back({table.flag, {}});
    for (const Row& row : table.rows) {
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
  Row blank{{"table", "", ""}, {"entry", "", ""}};
  const auto place_of = [&](std::string_view key) {
    return static_cast<std::size_t>(std::ranges::find(blank, key, &Field::key) - blank.begin());
  };
  for (const Table& table : report.tables)
    for (const Field& field : table.rows.empty() ? Row() : table.rows.front())
      if (place_of(field.key) == blank.size()) blank.push_back({field.key, "", ""});
  std::string text = csv_heading(blank);
  for (const Table& table : report.tables) {
    Row wide = blank;
    wide[0].value = table.flag;
    wide[1].value = table.entry;
    for (const Row& row : table.rows) {
      for (const Field& field : row) wide.at(place_of(field.key)) = field;
      text += csv_line(wide);
    }
  }
  return text;
}

}  // namespace crossjack::views
