#include "programs/alerts/compat/violation_file.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/csv.h"
#include "base/text.h"
#include "base/times.h"
#include "output/escapes.h"
#include "output/table/table.h"

namespace crossjack::alerts {
namespace {

std::string plain_title(std::string_view title) {
  std::string letters = to_lower(title);
  std::erase_if(letters, [](char c) { return c == ' ' || c == '-' || c == '_'; });
  return letters;
}

std::set<std::string> names_in(std::string_view list) {
  std::set<std::string> names;
  for (const auto name : split(list, ',')) names.insert(to_lower(trim(name)));
  return names;
}

}  // namespace

ViolationFile::ViolationFile(std::string_view text, std::string path) : path_(std::move(path)) {
  text = without_bom(text);
  if (trim(text).empty()) return;
  if (text.find('\r') != std::string_view::npos)
    line_end_ = text.find('\n') == std::string_view::npos ? "\r" : "\r\n";
  lacks_line_end_ = text.back() != line_end_.back();
  constexpr std::size_t most_lines_above = 1000;
  while (header_.empty() && !text.empty() && ++header_line_ <= most_lines_above)
    take_header(take_until(text, line_end_.back()));
  rows_ = text;
  if (header_.empty())
    throw Error("{} has no header with Cluster, Alert-Partitions and Email-Sent; save it as CSV in UTF-8",
                path_);
}

void ViolationFile::take_header(std::string_view line) {
  for (const char delimiter : {',', ';', '\t', '|'}) {
    delimiter_ = delimiter;
    header_ = csv_cells(line, delimiter, fmt::format("{}, line {}", path_, header_line_));
    if (std::max({column("Cluster"), column("Alert-Partitions"), column("Email-Sent")}) < header_.size())
      return;
  }
  header_.clear();
}

std::size_t ViolationFile::column(std::string_view title) const {
  return static_cast<std::size_t>(std::ranges::find(header_, plain_title(title), plain_title) -
                                  header_.begin());
}

std::vector<Timestamp> ViolationFile::times_sent(const std::string& cluster,
                                                 const std::string& partitions) const {
  const std::array at{column("Cluster"), column("Alert-Partitions"), column("Email-Sent")};
  const auto wanted = names_in(partitions);
  TimeReader reader(DateOrder::month_first);
  std::set<Timestamp> times;
  std::string_view rest = rows_;
  for (std::size_t line = header_line_ + 1; !rest.empty(); ++line) {
    const auto text = take_until(rest, line_end_.back());
    if (trim(text).empty()) continue;
    const Cells cells = csv_cells(text, delimiter_, fmt::format("{}, line {}", path_, line));
    if (cells == header_ || std::ranges::all_of(cells, &std::string::empty)) continue;
    const auto sent = cells.size() > std::ranges::max(at) ? reader.read(cells[at[2]]) : std::nullopt;
    if (!sent)
      throw Error(
          "{}, line {}: its Email-Sent is no time such as 03/31/2026 14:00:00; mend or remove the line",
          path_, line);
    // Some files have the configuration's "*" for all partitions.
    const auto own = names_in(cells[at[1]] == "*" ? "ALL-PARTITIONS" : cells[at[1]]);
    if (cluster.empty() || (to_lower(cells[at[0]]) == cluster && own == wanted)) times.insert(sent->later);
  }
  return {times.begin(), times.end()};
}

std::string ViolationFile::addition(const std::vector<Row>& rows) const {
  const std::string delimiter(1, delimiter_);
  std::string text(lacks_line_end_ ? line_end_ : "");
  Cells titles = header_;
  if (titles.empty()) {
    for (const Field& field : rows.at(0)) titles.emplace_back(field.title);
    text.append(join(titles, delimiter)).append(line_end_);
  }
  for (const Row& row : rows) {
    Cells cells;
    for (const std::string& title : titles) {
      const auto field = std::ranges::find(row, plain_title(title),
                                           [](const Field& each) { return plain_title(each.title); });
      cells.push_back(field == row.end() ? "" : views::csv_text(views::bare_value(*field)));
    }
    text.append(join(cells, delimiter)).append(line_end_);
  }
  return text;
}

}  // namespace crossjack::alerts
