#include "schedulers/htcondor/ad_table.h"

#include <algorithm>

#include "base/csv.h"
#include "base/error.h"
#include "base/os/log.h"
#include "base/text.h"

namespace crossjack::condor {
namespace {

char separator_in(std::string_view line) {
  const auto at = line.find_first_of(line.find('\t') == std::string_view::npos ? ",;|" : "\t");
  return at == std::string_view::npos ? ' ' : line[at];
}

// With -af:V and -af:r, and from a spreadsheet, a value in quotes can hold the separator.
std::vector<std::string> values_in(std::string_view line, char separator) {
  std::vector<std::string> values;
  for (const std::string_view cell : split_cells(without_bom(line), separator))
    values.push_back(cell_text(cell));
  return values;
}

bool has_name(const std::vector<std::string>& names, std::string_view wanted) {
  return std::ranges::any_of(names, [&](const std::string& name) { return to_lower(name) == wanted; });
}

bool has_job_attribute(const std::vector<std::string>& names) {
  return std::ranges::any_of(
      std::initializer_list<const char*>{"clusterid", "procid", "jobstatus", "requestmemory", "requestcpus",
                                         "memoryusage", "remotewallclocktime", "remoteusercpu", "qdate"},
      [&](const char* name) { return has_name(names, name); });
}

bool holds_a_number(const std::string& attribute) {
  const std::string name = to_lower(attribute);
  return name.starts_with("request") || name.starts_with("residentsetsize") || name.ends_with("time") ||
         name.ends_with("date") || name.ends_with("cpu") || name.ends_with("usage") ||
         name.ends_with("provisioned");
}

}  // namespace

AdTable::AdTable(std::string source, std::vector<std::string> names, AdReader::OnAd on_ad,
                 AdReader::OnProblem on_problem)
    : source_(std::move(source)),
      names_(names_a_job(names) ? std::move(names) : std::vector<std::string>()),
      on_ad_(std::move(on_ad)),
      on_problem_(std::move(on_problem)) {}

bool AdTable::names_a_job(const std::vector<std::string>& names) {
  // -af:j adds the column ID.
  return has_name(names, "clusterid") || has_name(names, "globaljobid") ||
         (has_name(names, "id") && has_job_attribute(names));
}

bool AdTable::is_header(std::string_view line) {
  // The command itself may have been saved above.
  return line.find("condor_") == std::string_view::npos && line.find(" -af") == std::string_view::npos &&
         names_a_job(values_in(line, separator_in(line)));
}

void AdTable::feed(std::string_view text) {
  while (!text.empty()) {
    const bool ends = text.find('\n') != std::string_view::npos;
    line_ += take_until(text, '\n');
    if (line_.size() > AdReader::largest_ad)
      throw Error("{}, line {}: this ad takes more than 16 MiB", source_, lines_ + 1);
    if (ends) take_line();
  }
}

void AdTable::take_line() {
  const std::string line = std::exchange(line_, {});
  ++lines_;
  if (line.find_first_not_of(" \t\r,;|") == std::string::npos || line.starts_with("-- ")) return;
  if (is_header(line)) {
    separator_ = separator_in(line);
    names_ = values_in(line, separator_);
    return;
  }
  if (names_.empty()) return;
  const auto values = values_in(line, separator_ != 0 ? separator_ : separator_in(line));
  if (values.size() != names_.size())
    return on_problem_(lines_, fmt::format("it has {} values for {} attributes; save it with -json or -long",
                                           values.size(), names_.size()));
  ClassAd ad;
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::string_view value = values[i];
    if (to_lower(names_[i]) == "id") {
      ad.set("ClusterId", take_until(value, '.'));
      ad.set("ProcId", value);
    } else if (const std::string word = to_lower(value);
               to_number<double>(value) || word == "true" || word == "false" || word == "undefined") {
      ad.set(names_[i], value);
    } else if (!value.empty() && holds_a_number(names_[i])) {
      log_sparingly("{}, line {}: its {} is '{}', which is not a number; the rest of the row is read",
                    source_, lines_, names_[i], value.substr(0, 40));
    } else if (!value.empty()) {
      ad.set_text(names_[i], values[i]);
    }
  }
  on_ad_(ad, lines_);
}

bool is_other_output(std::string_view line) {
  const auto words = values_in(line, separator_in(line));
  const auto has = [&](const char* word) { return std::ranges::count(words, word) > 0; };
  const bool is_event =
      words.size() > 2 && words[0].size() == 3 && all_digits(words[0]) && words[1].starts_with('(');
  const bool is_command = line.find("condor_") != std::string_view::npos;
  return (has("OWNER") && (has("ID") || has("SUBMITTED"))) || has("<classads>") || is_event ||
         (!is_command && has_job_attribute(words));
}

}  // namespace crossjack::condor
