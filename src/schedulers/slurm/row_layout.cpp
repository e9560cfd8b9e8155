#include "schedulers/slurm/row_layout.h"

#include <algorithm>

#include "base/csv.h"
#include "base/text.h"
#include "schedulers/slurm/fields.h"

namespace crossjack::slurm {
namespace {

constexpr auto npos = std::string_view::npos;

// sacct itself quotes nothing, so a job's name may start with a quote. Only quotes around a whole cell are
// taken for a spreadsheet's. Zero if the text does not start with such a cell.
std::size_t quoted_cell_length(std::string_view text, std::string_view delimiter) {
  const std::size_t length = quoted_length(text);
  return length == text.size() || text.substr(length).starts_with(delimiter) ? length : 0;
}

void split_row(std::string_view text, std::string_view delimiter, bool quotes,
               std::vector<std::string_view>& pieces) {
  pieces.clear();
  quotes = quotes && text.find('"') != npos;
  while (true) {
    const auto from = quotes ? quoted_cell_length(text, delimiter) : 0;
    const auto end = delimiter.size() == 1 ? text.find(delimiter.front(), from) : text.find(delimiter, from);
    pieces.push_back(text.substr(0, end));
    if (end == npos) return;
    text.remove_prefix(end + delimiter.size());
  }
}

void unquote(CutRow& row) {
  for (std::string_view& cell : row.cells)
    if (!cell.empty() && quoted_length(cell) == cell.size())
      cell = row.unquoted.emplace_back(cell_text(cell));
}

// The usual delimiters, and then the line's first few runs of other signs.
std::vector<std::string_view> possible_delimiters(std::string_view line, std::string_view given) {
  if (!given.empty()) return {given};
  constexpr std::size_t most = 24;
  constexpr std::size_t longest = 8;
  const auto is_sign = [](char c) { return !is_letter(c) && !is_digit(c) && c != '"' && c != '_'; };
  std::vector<std::string_view> found{"|", "\t", ";", ","};
  for (std::size_t at = 0; at < line.size() && found.size() < most; ++at) {
    std::size_t end = at;
    while (end < line.size() && is_sign(line[end])) ++end;
    const auto signs = line.substr(at, end - at);
    if (!trim(signs).empty() && signs.size() <= longest && std::ranges::count(found, signs) == 0)
      found.push_back(signs);
    at = end;
  }
  return found;
}

}  // namespace

// A search for the ways to give each slot its pieces.
class RowLayout::Alignment {
 public:
  enum class Greed { early, late };  // Which cells take as many pieces as they can.

  // Only as a last resort does an admin's comment hold a delimiter, or a text look like part of a TRES list.
  Alignment(const RowLayout& layout, const std::vector<std::string_view>& pieces, bool last_resort)
      : layout_(layout),
        pieces_(pieces),
        spare_(pieces.size() - layout.size()),
        last_resort_(last_resort),
        is_csv_(layout.delimiter_ == ","),
        dead_ends_(layout.size() * (spare_ + 1)) {}

  // Empty if there is none.
  std::vector<std::string_view> find(Greed greed) {
    std::vector<std::string_view> cells(layout_.size());
    if (!place(0, 0, greed, cells)) cells.clear();
    return cells;
  }

  [[nodiscard]] bool has_choice() const {
    return std::ranges::count_if(layout_.slots_, [&](const Slot& slot) { return stretches(slot); }) > 1;
  }

 private:
  [[nodiscard]] bool stretches(const Slot& slot) const {
    if (slot.shape == Shape::comment) return last_resort_;
    const bool has_commas = slot.shape == Shape::list || slot.shape == Shape::tres || slot.shape == Shape::id;
    return slot.shape == Shape::text || (has_commas && is_csv_);
  }

  [[nodiscard]] bool is_tres_entry(std::string_view piece) const {
    const auto name = take_until(piece, '=');
    return is_csv_ && name.find(' ') == npos && !piece.empty() && is_digit(piece.front());
  }

  bool place(std::size_t index, std::size_t spent, Greed greed, std::vector<std::string_view>& cells) {
    if (index == cells.size()) return spent == spare_;
    if (dead_ends_[index * (spare_ + 1) + spent]) return false;
    const Slot& slot = layout_.slots_[index];
    const std::size_t most = stretches(slot) ? spare_ - spent : 0;
    for (std::size_t i = 0; i <= most; ++i) {
      const std::size_t extra = greed == Greed::early ? most - i : i;
      const auto [first, last] = std::pair(pieces_[index + spent], pieces_[index + spent + extra]);
      if (extra > 0 && slot.shape == Shape::text && !last_resort_ &&
          (is_tres_entry(first) || is_tres_entry(last)))
        continue;
      cells[index] = {first.begin(), last.end()};
      if (has_shape(without_quotes(cells[index]), slot.shape) &&
          place(index + 1, spent + extra, greed, cells))
        return true;
    }
    dead_ends_[index * (spare_ + 1) + spent] = true;
    return false;
  }

  const RowLayout& layout_;
  const std::vector<std::string_view>& pieces_;
  std::size_t spare_;
  bool last_resort_;
  bool is_csv_;
  std::vector<bool> dead_ends_;
};

RowLayout::RowLayout(const std::vector<std::string_view>& names, std::string_view delimiter, bool quotes)
    : delimiter_(delimiter), quotes_(quotes) {
  for (const auto name : names) {
    auto column = Column::named(without_quotes(name));
    const bool is_tres = to_lower(without_quotes(name)).starts_with("tres");
    const Shape shape = column ? (*column)->shape : is_tres ? Shape::tres : Shape::word;
    if (column && has(*column)) column.reset();
    slots_.push_back({column, shape});
  }
}

std::optional<RowLayout> RowLayout::from_header(std::string_view line, std::string_view delimiter,
                                                bool quotes) {
  std::optional<RowLayout> best;
  std::ptrdiff_t most_known = 1;
  std::vector<std::string_view> names;
  for (const auto candidate : possible_delimiters(line, delimiter)) {
    split_row(line, candidate, quotes, names);
    if (names.size() > most_columns) continue;
    RowLayout layout(names, candidate, quotes);
    const auto known =
        std::ranges::count_if(layout.slots_, [](const Slot& slot) { return slot.column.has_value(); });
    if (known <= most_known || (!layout.has("JobID") && !layout.has("JobIDRaw"))) continue;
    most_known = known;
    layout.padded_ = names.back().starts_with(' ');
    best = std::move(layout);
  }
  return best;
}

std::optional<RowLayout> RowLayout::from_row(const std::vector<std::string>& names, std::string_view line,
                                             std::string_view delimiter) {
  CutRow row;
  for (const auto candidate : possible_delimiters(line, delimiter)) {
    std::vector<std::string_view> all(names.begin(), names.end());
    // `sacct -p` ends each row with a delimiter.
    split_row(line, candidate, true, row.cells);
    if (row.cells.size() == all.size() + 1 && row.cells.back().empty()) all.emplace_back();
    RowLayout layout(all, candidate, true);
    if (row.cells.size() >= all.size() && layout.align(row)) return layout;
  }
  return std::nullopt;
}

bool RowLayout::has(Column column) const {
  return std::ranges::any_of(slots_, [&](const Slot& slot) { return slot.column == column; });
}

bool RowLayout::has_ids(const CutRow& row) const {
  for (std::size_t i = 0; i < slots_.size(); ++i)
    if (slots_[i].shape == Shape::id && !is_record_id(without_quotes(row.cells[i]))) return false;
  return true;
}

bool RowLayout::align(CutRow& row) const {
  if (row.cells.size() > size() + most_spare_delimiters) return false;
  for (const bool last_resort : {false, true}) {
    Alignment alignment(*this, row.cells, last_resort);
    auto chosen = alignment.find(Alignment::Greed::early);
    if (chosen.empty()) continue;
    auto other = alignment.has_choice() ? alignment.find(Alignment::Greed::late) : chosen;
    // Of two texts side by side, the name is the likelier to hold the delimiter.
    const auto name = static_cast<std::size_t>(
        std::ranges::find(slots_, std::optional(Column("JobName")), &Slot::column) - slots_.begin());
    if (name < size() && other[name].size() > chosen[name].size()) std::swap(chosen, other);
    bool is_read = false;  // Some column in doubt.
    for (std::size_t i = 0; i < size(); ++i) {
      const Slot& slot = slots_[i];
      if (chosen[i] == other[i] || !slot.column) continue;
      const bool is_text = slot.shape == Shape::text || slot.shape == Shape::comment;
      if (!is_text && (slot.shape != Shape::list || name == size() || chosen[name] == other[name]))
        return false;
      if (i != name && !chosen[i].empty()) row.doubt = (*slot.column)->name;
      is_read |= (*slot.column)->asked;
    }
    if (!is_read) row.doubt = {};
    row.cells = std::move(chosen);
    return true;
  }
  return false;
}

bool RowLayout::cut(std::string_view text, CutRow& row, bool must_be_proved) const {
  row.unquoted.clear();
  row.doubt = {};
  split_row(text, delimiter_, quotes_, row.cells);
  if (row.cells.size() < size()) return false;
  const bool plain = !must_be_proved && row.cells.size() == size() && text.find('\n') == npos;
  if (!(plain ? has_ids(row) : align(row))) return false;
  if (quotes_ && text.find('"') != npos) unquote(row);
  return true;
}

bool RowLayout::starts_row(std::string_view line) const {
  std::vector<std::string_view> pieces;
  split_row(line, delimiter_, quotes_, pieces);
  if (pieces.size() < 2) return false;
  int telling_cells = 0;
  for (std::size_t i = 0; i < std::min(pieces.size(), size()); ++i) {
    const Shape shape = slots_[i].shape;
    const auto cell = without_quotes(pieces[i]);
    const bool takes_anything =
        shape == Shape::word || shape == Shape::list || shape == Shape::text || shape == Shape::comment;
    if (!takes_anything && !cell.empty() && has_shape(cell, shape) &&
        (shape == Shape::id || ++telling_cells == 2))
      return true;
  }
  return pieces.size() > 3 && 2 * pieces.size() >= size();
}

std::size_t RowLayout::delimiters_in(std::string_view text) const {
  std::size_t count = 0;
  for (auto at = text.find(delimiter_); at != npos; at = text.find(delimiter_, at + delimiter_.size()))
    ++count;
  return count;
}

bool RowLayout::is_empty(std::string_view line) const {
  return std::ranges::all_of(line,
                             [&](char c) { return is_space(c) || c == '"' || delimiter_.find(c) != npos; });
}

Cells RowLayout::cells_of(const CutRow& row) const {
  Cells cells;
  for (std::size_t i = 0; i < size(); ++i)
    if (const Slot& slot = slots_[i]; slot.column)
      cells.set(*slot.column, slot.shape == Shape::text && !padded_ ? row.cells[i] : trim(row.cells[i]));
  return cells;
}

}  // namespace crossjack::slurm
