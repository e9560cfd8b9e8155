#include "output/escapes.h"
#include "output/table/table.h"

namespace crossjack::views {

std::string rows_html(const std::vector<Row>& rows, std::string_view charted) {
  if (rows.empty()) return "";
  constexpr double longest_bar = 120;
  const auto side = [](const Field& field) { return is_figure(field) ? "right" : "left"; };
  const auto is_charted = [&](const Field& field) {
    return rows.size() > 1 && !charted.empty() && field.key == charted;
  };
  double highest = 0;
  for (const Row& row : rows)
    for (const Field& field : row)
      if (is_charted(field)) highest = std::fmax(highest, std::get<double>(field.value));
  std::string html = R"(<div class="rows"><table><tr>)";
  for (const Field& field : rows.front())
    html += fmt::format(R"(<th align="{}">{}</th>{})", side(field), html_text(field.title),
                        is_charted(field) ? "<th></th>" : "");
  for (const Row& row : rows) {
    html += "</tr>\n<tr>";
    for (const Field& field : row) {
      html += fmt::format(R"(<td align="{}">{}</td>)", side(field), html_text(shown_value(field)));
      if (is_charted(field))
        html += fmt::format(R"(<td><div style="background:#8c959f;width:{:.0f}px;height:12px"></div></td>)",
                            std::fmax(0, longest_bar * std::get<double>(field.value) / highest));
    }
  }
  return html + "</tr></table></div>\n";
}

}  // namespace crossjack::views
