#include <algorithm>
#include <fstream>
#include <map>

#include "base/csv.h"
#include "base/error.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "sources/ldms/samples.h"

namespace crossjack::ldms {
namespace {

using Offset = std::streamoff;

constexpr std::size_t longest_line = 1 << 20;
constexpr Offset most_for_cpus = 32 << 20;
constexpr Offset most_for_memory = 1 << 30;
constexpr Offset most_at_one_place = 16 << 20;
constexpr int places = 256;
// Rows are written as they arrive, so nodes' times are only roughly in order.
constexpr Seconds disorder = 2 * minute;

class Lines {
 public:
  explicit Lines(const std::string& path) : file_(path, std::ios::binary), buffer_(longest_line, '\0') {}

  // Nothing at the end, and for a last line that is still being written.
  std::optional<std::string_view> next() {
    if (!file_.getline(buffer_.data(), static_cast<std::streamsize>(buffer_.size())) && !file_.eof() &&
        file_.is_open())
      throw Error("a line is longer than 1 MiB");
    if (!file_.good()) return std::nullopt;
    at_ += file_.gcount();
    return std::string_view(buffer_.data(), static_cast<std::size_t>(file_.gcount() - 1));
  }

  // To the first line that begins after the offset, or to the start.
  void seek(Offset offset) {
    file_.clear();
    file_.seekg(at_ = offset);
    if (offset > 0) next();
  }

  Offset size() {
    file_.clear();
    return file_.seekg(0, std::ios::end).tellg();
  }
  [[nodiscard]] Offset at() const { return at_; }

 private:
  std::ifstream file_;
  std::string buffer_;
  Offset at_ = 0;
};

using Heading = std::map<std::string, std::size_t, std::less<>>;  // In lower case.

std::optional<Heading> heading_in(const std::string& path) {
  constexpr int most_lines_above = 5;
  Lines lines(path);
  for (int i = 0; i < most_lines_above; ++i) {
    Heading heading;
    const auto names = split_cells(lines.next().value_or(""), ',');
    for (std::size_t column = 0; column < names.size(); ++column)
      heading.emplace(to_lower(without_quotes(names[column])), column);
    if (heading.contains("producername")) return heading;
  }
  return std::nullopt;
}

// With altheader=1 it is in "meminfo.HEADER", or in "meminfo.HEADER.1700000000" for "meminfo.1700000000".
Heading heading_of(const std::string& path) {
  const auto dot = path.rfind('.');
  const bool is_rolled = dot != std::string::npos && all_digits(std::string_view(path).substr(dot + 1));
  for (const std::string& place :
       {path, is_rolled ? path.substr(0, dot) + ".HEADER" + path.substr(dot) : path + ".HEADER"})
    if (auto heading = heading_in(place)) return std::move(*heading);
  throw Error(
      "it is neither store_csv's, with commas and a heading that has ProducerName, nor the output of `ldms_ls -l`");
}

Figure time_of(std::string_view line) { return to_number<double>(without_quotes(take_cell(line, ','))); }

// An offset in the file before which every row is earlier than the time.
Offset offset_of(Lines& lines, Timestamp time) {
  constexpr Offset close_enough = 4096;
  Offset low = 0;
  Offset high = lines.size();
  while (high - low > close_enough) {
    const Offset middle = low + (high - low) / 2;
    lines.seek(middle);
    Figure found;
    while (const auto line = found ? std::nullopt : lines.next()) found = time_of(*line);
    (found && *found < time ? low : high) = middle;
  }
  return low;
}

}  // namespace

void read_store_csv(const std::string& path, const Wanted& wanted, const Take& take) {
  const Heading heading = heading_of(path);
  const bool has_others = std::ranges::any_of(wanted.others, [&](const std::string& name) {
    return heading.contains(to_lower(name)) || heading.contains(to_lower(name) + "0");
  });
  if (!has_others && !heading.contains("idle") && (!wanted.others.empty() || !heading.contains("anonpages")))
    return;
  const std::size_t producer = heading.at("producername");
  const auto node_of = [&](std::string_view line) {
    for (std::size_t column = 0; column < producer; ++column) take_cell(line, ',');
    return short_host_name(without_quotes(take_cell(line, ',')));
  };
  Lines lines(path);
  const Offset first = offset_of(lines, wanted.span.from - disorder);
  // CPU time adds up between samples, but a peak of memory can be in any one of them.
  const bool thins = offset_of(lines, wanted.span.to + disorder) - first >
                     (heading.contains("anonpages") ? most_for_memory : most_for_cpus);
  const auto read_from = [&](Offset offset, const auto& is_enough) {
    lines.seek(offset);
    while (const auto line = lines.next()) {
      const Figure time = time_of(*line);
      if (!time) continue;
      const auto node = node_of(*line);
      if (*time > wanted.span.to + disorder || is_enough(node)) break;
      if (*time < wanted.span.from || *time > wanted.span.to || !wanted.nodes.contains(node)) continue;
      const auto cells = split_cells(*line, ',');
      const Values value = [&](std::string_view name) {
        const auto column = heading.find(to_lower(name));
        return column != heading.end() && column->second < cells.size()
                   ? to_number<double>(without_quotes(cells[column->second]))
                   : std::nullopt;
      };
      take({*time, std::string(node), value("job_id"), reading_of(value), thins, others_of(value, wanted)});
    }
  };
  if (!thins) return read_from(first, [](std::string_view /*node*/) { return false; });
  Offset passed = 0;
  for (int place = 0; place <= places; ++place) {
    const Offset offset = offset_of(lines, wanted.span.from + wanted.span.length() * place / (places + 0.5));
    if (offset < passed) continue;
    // Once the first node has come round twice, every node has had its turn.
    std::string first_node;
    int rounds = 0;
    read_from(offset, [&](std::string_view node) {
      if (first_node.empty()) first_node = node;
      return (rounds += node == first_node ? 1 : 0) > 2 || lines.at() - offset > most_at_one_place;
    });
    passed = lines.at();
  }
}

}  // namespace crossjack::ldms
