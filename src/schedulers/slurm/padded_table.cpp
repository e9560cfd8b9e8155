#include "schedulers/slurm/padded_table.h"

#include <algorithm>

#include "base/text.h"
#include "schedulers/slurm/fields.h"
#include "schedulers/slurm/sacct_parser.h"

namespace crossjack::slurm {
namespace {

// "ba" or "ex", as the start of a step's name, in full. Empty for a number, whose last digits are lost.
std::string_view named_step(std::string_view start, std::string_view program) {
  for (const std::string_view name : {"batch", "extern", "interactive"})
    if (start.empty() ? program == name || program == std::string(name.substr(0, 9)) + "+"
                      : name.starts_with(start))
      return name;
  return {};
}

// A table that was copied from a web page has no-break spaces.
std::string with_plain_blanks(std::string_view line) {
  constexpr std::string_view no_break = "\xc2\xa0";
  std::string plain;
  for (auto at = line.find(no_break); at != std::string_view::npos; at = line.find(no_break)) {
    plain.append(line.substr(0, at)).push_back(' ');
    line.remove_prefix(at + no_break.size());
  }
  return plain.append(line);
}

}  // namespace

std::vector<PaddedTable::Slot> PaddedTable::slots_of(std::string_view header, std::string_view dashes) {
  if (!trim(dashes).starts_with("--") || dashes.find_first_not_of("- \r") != std::string_view::npos)
    return {};
  std::vector<Slot> slots;
  header = without_bom(header);
  for (auto rest = dashes; !trim(rest).empty();) {
    const auto rule = take_word(rest);
    const auto name = take_word(header);
    if (name.empty() || slots.size() == RowLayout::most_columns) return {};
    // A name is cut to its column's width too, without a mark.
    auto column = Column::named(name.size() == rule.size() ? sacct_field(name) : name);
    if (std::ranges::count(slots, column, &Slot::column) > 0) column.reset();
    slots.push_back({column, static_cast<std::size_t>(rule.data() - dashes.data()), rule.size()});
  }
  const auto is_id = [](const Slot& slot) { return slot.column && (*slot.column)->shape == Shape::id; };
  if (!trim(header).empty() || std::ranges::none_of(slots, is_id)) slots.clear();
  return slots;
}

bool PaddedTable::starts_with(std::string_view header, std::string_view dashes) {
  return !slots_of(with_plain_blanks(header), with_plain_blanks(dashes)).empty();
}

void PaddedTable::feed(std::string_view text) {
  while (!text.empty()) {
    const bool ends = text.find('\n') != std::string_view::npos;
    line_ += take_until(text, '\n');
    if (line_.size() > SacctParser::longest_row)
      throw Error("{}, line {}: it is longer than 4 MiB", collector_.source(), lines_ + 1);
    if (ends) take_line();
  }
}

void PaddedTable::finish() {
  if (!line_.empty()) take_line();
  take_row(previous_, lines_);
}

void PaddedTable::take_line() {
  if (line_.ends_with('\r')) line_.pop_back();
  line_ = with_plain_blanks(line_);
  if (auto slots = slots_of(previous_, line_); !slots.empty()) {
    slots_ = std::move(slots);
    line_.clear();
  } else {
    take_row(previous_, lines_);
  }
  ++lines_;
  previous_ = std::exchange(line_, {});
}

// `start` is what is left of the value, without the '+'.
void PaddedTable::set_cut_cell(OwnedCells& row, Column column, std::string_view start) {
  if (column == Column("NodeList")) return row.set(column, start.starts_with("None ") ? "None assigned" : "");
  if (column == Column("SubmitLine") || column == Column("WorkDir") || column == Column("AdminComment"))
    return;
  if (column == Column("ExitCode") || column == Column("Timelimit")) return;
  // A name keeps its mark, so that it is not taken for another. A figure with one is not read.
  if (column->shape != Shape::tres) return row.set(column, std::string(start) + "+");
  const auto comma = start.rfind(',');
  const auto whole = start.substr(0, comma == std::string_view::npos ? 0 : comma);
  // The entries are in the order of the alphabet, so from "mem" on none is of GPUs.
  if (start.find(",mem") != std::string_view::npos) return row.set(column, std::string(whole));
  if (const auto cpus = tres_entry(whole, "cpu");
      column == Column("AllocTRES") && !cpus.empty() && !row.cells().has("NCPUS"))
    row.set("NCPUS", std::string(cpus));
}

// False if the row is of no job that can be named.
bool PaddedTable::mend_ids(OwnedCells& row) {
  const Cells& cells = row.cells();
  const auto is_cut = [&](Column id) { return cells[id].ends_with('+'); };
  if (is_cut("JobIDRaw") && !cells["JobID"].empty()) row.set("JobIDRaw", "");
  const Column column = cells["JobID"].empty() ? Column("JobIDRaw") : Column("JobID");
  if (!is_cut(column)) return is_record_id(cells[column]);
  auto start = cells[column].substr(0, cells[column].size() - 1);
  if (start.find('[') != std::string_view::npos) {
    row.set(column, std::string(start) + "...");
    return is_record_id(cells[column]);
  }
  const bool has_dot = start.find('.') != std::string_view::npos;
  std::string job(take_until(start, '.'));
  std::string step(named_step(start, cells["JobName"]));
  if (column != Column("JobIDRaw") && is_record_id(cells["JobIDRaw"])) {
    auto raw = cells["JobIDRaw"];
    const auto raw_job = take_until(raw, '.');
    step = raw;
    if (!has_dot) job = raw_job;
  } else {
    const bool is_step = has_dot || !step.empty() || kind_by_cells(cells) == RowKind::step;
    if (!is_step || (!has_dot && !job_id_.starts_with(job))) return false;
    if (!has_dot) job = job_id_;
    if (step.empty()) step = fmt::format("{}+", numbered_steps_);
  }
  row.set(column, step.empty() ? job : job + "." + step);
  return is_record_id(cells[column]);
}

void PaddedTable::take_row(std::string_view line, std::size_t number) {
  if (trim(line).empty()) return;
  if (slots_.empty()) return collector_.take_title(line);
  OwnedCells row;
  std::vector<Slot*> cut;
  // Numbers and durations are never cut: one that is too wide pushes the rest of its row to the right.
  std::size_t shift = 0;
  bool fits = true;
  for (Slot& slot : slots_) {
    const std::size_t from = std::min(slot.from + shift, line.size());
    const std::size_t end = std::min(line.find(' ', from + slot.width), line.size());
    const auto text = trim(line.substr(from, end - from));
    if (end - from > slot.width) {
      shift += end - from - slot.width;
      fits &= text.size() == end - from && is_digit(text.front()) && text.find(' ') == std::string_view::npos;
    }
    if (!slot.column) continue;
    if (text.size() == slot.width && text.ends_with('+')) {
      set_cut_cell(row, *slot.column, text.substr(0, text.size() - 1));
      cut.push_back(&slot);
    } else {
      row.set(*slot.column, std::string(text));
    }
  }
  const std::string what = fmt::format("'{}'", trim(line.substr(0, 40)));
  if (!fits || !mend_ids(row)) {
    const bool has_cut_id = row.cells()["JobID"].ends_with('+') || row.cells()["JobIDRaw"].ends_with('+');
    if (has_cut_id) job_id_.clear();
    return collector_.skip(number, what,
                           has_cut_id ? "its JobID is cut short; save the file with `sacct -P`"
                                      : "it is not a job's row, or does not line up with the dashes");
  }
  if (const auto step = step_name_in(row.cells()); step.empty()) {
    job_id_ = job_id_in(row.cells());
    numbered_steps_ = 0;
  } else if (is_digit(step.front())) {
    ++numbered_steps_;
  }
  for (Slot* slot : cut)
    if (const auto column = slot->column;
        column &&
        (*column == Column("User") || *column == Column("Account") || *column == Column("AllocTRES")) &&
        !std::exchange(slot->was_cut, true))
      collector_.remark(
          number, fmt::format("sacct has cut its {} short; `sacct -P` saves whole values", (*column)->name));
  collector_.take(row.cells(), number);
}

}  // namespace crossjack::slurm
