#include "schedulers/slurm/sacct_parser.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "schedulers/slurm/fields.h"
#include "schedulers/slurm/row_reader.h"

namespace crossjack::slurm {
namespace {

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 50;
  const auto line = text.substr(0, text.find('\n'));
  return fmt::format("'{}{}'", line.substr(0, longest),
                     text.size() > std::min(longest, line.size()) ? "…" : "");
}

bool is_row(const RowLayout& layout, std::string_view text) {
  CutRow row;
  return layout.cut(text, row);
}

}  // namespace

SacctParser::SacctParser(TextFormat format, RunCollector& collector)
    : format_(std::move(format)), collector_(collector) {
  // On the heap, their text stays in place when they are swapped.
  line_.reserve(1024);
  row_.reserve(1024);
}

void SacctParser::feed(std::string_view text) {
  while (!text.empty()) {
    const auto end = text.find('\n');
    line_ += take_until(text, '\n');
    if (line_.size() > longest_row)
      throw Error("{}, line {}: it is longer than 4 MiB", collector_.source(), lines_ + 1);
    if (end != std::string_view::npos) take_line();
  }
}

void SacctParser::finish() {
  const bool ends_in_digit = !line_.empty() && is_digit(line_.back());
  if (!line_.empty()) take_line();
  if (layout_ && ends_in_digit && layout_->ends_in_size())
    collector_.remark(lines_,
                      "it has no line ending; if the file was cut short, its last figure is too small");
  if (layout_) return end_row(*layout_);
  if (!first_line_.empty()) throw no_layout();
}

void SacctParser::take_line() {
  ++lines_;
  if (line_.starts_with(byte_order_mark)) line_.erase(0, byte_order_mark.size());
  if (line_.ends_with('\r') && !format_.straight_from_sacct) line_.pop_back();
  if (!layout_) look_for_layout();
  if (layout_) add_line(*layout_);
  line_.clear();
}

Error SacctParser::no_layout() const {
  const std::string& source = collector_.source();
  if (format_.straight_from_sacct)
    return Error("sacct printed {} where its header should be", excerpt(first_line_));
  if (to_lower(first_line_).starts_with("jobid  "))
    return Error(
        "{}: its columns are padded with blanks, and no line of dashes shows where they end; save it with `sacct -P`",
        source);
  if (!format_.columns.empty())
    return Error(
        "{}: no row fits the {} columns that --columns names; it starts with {}. Check their order, or give --delimiter",
        source, format_.columns.size(), excerpt(first_line_));
  return Error(
      "{}: it has no header with JobID in it, and starts with {}. Save the output of `sacct -P` with its header, or name its columns with --columns",
      source, excerpt(first_line_));
}

std::optional<RowLayout> SacctParser::header_in_line() const {
  constexpr std::size_t longest_header = 16384;
  if (line_.size() > longest_header || to_lower(line_).find("job") == std::string::npos) return std::nullopt;
  return RowLayout::from_header(line_, format_.delimiter, !format_.straight_from_sacct);
}

void SacctParser::look_for_layout() {
  if (line_.starts_with("------") && line_.find("- -") != std::string::npos && !first_line_.empty())
    throw Error(
        "{}, line {}: the header of this padded table needs JobID, and one word above each run of dashes; save it again with `sacct -P`",
        collector_.source(), lines_);
  if (trim(line_).find('\r') != std::string_view::npos && line_.find('\0') == std::string::npos)
    throw Error("{}: its lines end in CR alone; save it with LF or CRLF", collector_.source());
  if (first_line_.empty()) first_line_ = trim(line_).substr(0, 100);
  layout_ = header_in_line();
  if (!layout_ && !format_.columns.empty()) {
    layout_ = RowLayout::from_row(format_.columns, line_, format_.delimiter);
    // Without a header, a bad first row cannot be told from a title.
    if (layout_ && !trim(line_).starts_with(first_line_))
      collector_.skip(1, "the lines before line " + std::to_string(lines_), "they do not fit the columns");
  }
  if (!layout_) collector_.take_title(line_);
  if (!layout_ && lines_ > most_title_lines) throw no_layout();
}

void SacctParser::add_line(const RowLayout& layout) {
  // The last line of a row can have a row's number of cells by chance.
  const auto only_ends_a_row = [&] {
    CutRow alone;
    return !loose_.text.empty() && !layout.cut(line_, alone, true) &&
           is_row(layout, loose_.text + gap_ + "\n" + line_);
  };
  if (layout.cut(line_, cut_line_) && !only_ends_a_row()) {
    end_row(layout);
    return make_line_the_row();
  }
  if (layout.is_empty(line_) && (!format_.straight_from_sacct || line_.empty())) {
    if (gap_.size() < longest_row) gap_ += "\n" + line_;
    return;
  }
  // Files get joined together, each with its header.
  const bool header_may_come = !format_.straight_from_sacct || (row_.empty() && loose_.text.empty());
  if (auto next = header_may_come ? header_in_line() : std::nullopt) {
    end_row(layout);
    layout_ = std::move(next);
    return;
  }
  add_loose_line(layout);
}

void SacctParser::make_line_the_row() {
  std::swap(row_, line_);
  std::swap(cut_row_.cells, cut_line_.cells);
  std::swap(cut_row_.unquoted, cut_line_.unquoted);
  cut_row_.doubt = cut_line_.doubt;
  row_line_ = lines_;
}

void SacctParser::add_loose_line(const RowLayout& layout) {
  const std::size_t delimiters = layout.delimiters_in(line_);
  const bool starts_row = layout.starts_row(line_);
  const bool has_room = loose_.starts_row && std::max(loose_.delimiters, delimiters) + 1 < layout.size();
  if (!loose_.text.empty() &&
      (loose_.text.size() > longest_row ||
       (starts_row && !has_room && !is_row(layout, loose_.text + gap_ + "\n" + line_))))
    end_row(layout);
  if (loose_.text.empty()) {
    loose_ = {line_, std::exchange(gap_, {}), lines_, delimiters, starts_row};
  } else {
    loose_.text += std::exchange(gap_, {}) + "\n" + line_;
    loose_.delimiters += delimiters;
  }
  // Only a delimiter can complete a row, which bounds how often this is tried.
  if (delimiters == 0 || loose_.delimiters > layout.size() + RowLayout::most_spare_delimiters) return;
  if (loose_.line != lines_ && is_row(layout, loose_.text)) {
    Loose whole = std::exchange(loose_, {});
    end_row(layout);
    row_.assign(whole.text);
    row_line_ = whole.line;
    layout.cut(row_, cut_row_);
  } else if (!layout.ends_in_text() && !row_is_surely_whole(layout)) {
    join_loose(layout);
  }
}

// The first line of a row can have a row's number of cells by chance.
bool SacctParser::row_is_surely_whole(const RowLayout& layout) const {
  CutRow proved;
  if (row_.empty() || !layout.cut(row_, proved, true)) return false;
  const auto last =
      std::find_if(proved.cells.rbegin(), proved.cells.rend(), [](auto cell) { return !cell.empty(); });
  if (last != proved.cells.rend() && last->data() == layout.cells_of(proved)["JobName"].data()) return false;
  return !layout.has("State") || is_known_state(state_name_in(layout.cells_of(proved)["State"]));
}

bool SacctParser::join_loose(const RowLayout& layout) {
  if (row_.empty()) return false;
  // Nothing in these steps' rows is a user's text.
  const std::string_view step = step_name_in(layout.cells_of(cut_row_));
  const std::string joined = row_ + loose_.gap + "\n" + loose_.text;
  if (step == "batch" || step == "extern" || !is_row(layout, joined)) return false;
  row_.assign(joined);
  layout.cut(row_, cut_row_);
  loose_ = {};
  return true;
}

void SacctParser::end_row(const RowLayout& layout) {
  gap_.clear();
  if (!loose_.text.empty() && !loose_.starts_row && layout.ends_in_text()) {
    const std::size_t line = loose_.line;
    const std::string text = excerpt(loose_.text);
    // It may as well be a stray line, unless a spreadsheet's quotes enclose it.
    if (join_loose(layout) && !row_.ends_with('"'))
      collector_.remark(line, text + " is taken for more of the text in the row above");
  }
  if (!row_.empty()) {
    if (!cut_row_.doubt.empty())
      collector_.remark(
          row_line_,
          fmt::format(
              "its {} or the column beside it holds the delimiter, so text may have gone to the wrong one",
              cut_row_.doubt));
    collector_.take(layout.cells_of(cut_row_), row_line_);
    row_.clear();
  }
  if (loose_.text.empty()) return;
  const std::size_t cells = loose_.delimiters + 1;
  collector_.skip(loose_.line, excerpt(loose_.text),
                  cells == 1 ? "it is not a job's row"
                  : cells == layout.size()
                      ? "it has no job id, or its cells do not fit their columns"
                      : fmt::format("it has {} cells for {} columns", cells, layout.size()));
  loose_ = {};
}

}  // namespace crossjack::slurm
