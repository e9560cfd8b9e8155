#include "schedulers/htcondor/submit_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace crossjack::condor {
namespace {

std::string plain_command(std::string_view name) {
  std::string plain = to_lower(trim(without_bom(name)));
  if (plain.starts_with("my.")) plain.erase(0, 3);
  std::erase_if(plain, [](char c) { return c == '_' || c == '+'; });
  return plain;
}

bool is_queue_line(std::string_view line) {
  const bool starts_so = to_lower(take_word(line)) == "queue";
  return starts_so && !trim(line).starts_with('=');
}

}  // namespace

SubmitFile::SubmitFile(std::string_view text) {
  bool goes_on = false;
  while (!text.empty()) {
    lines_.emplace_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines_.back().size());
    continues_.push_back(goes_on);
    // A comment neither ends a continued line nor starts one.
    if (const auto line = trim(lines_.back()); !line.starts_with('#')) goes_on = line.ends_with('\\');
  }
  while (queue_ < lines_.size() && !is_queue_at(queue_)) ++queue_;
}

bool SubmitFile::is_queue_at(std::size_t index) const {
  return !continues_[index] && is_queue_line(lines_[index]);
}

// Empty for a comment, and for the rest of a continued line.
std::string SubmitFile::command_at(std::size_t index) const {
  const std::string_view line = trim(lines_[index]);
  const auto mark = line.find('=');
  return continues_[index] || line.starts_with('#') || mark == std::string_view::npos
             ? ""
             : plain_command(line.substr(0, mark));
}

bool SubmitFile::changes_request() const {
  bool has_changed = false;
  for (std::size_t i = queue_; i < lines_.size(); ++i) {
    if (has_changed && is_queue_at(i)) return true;
    const std::string command = command_at(i);
    has_changed |= command.starts_with("request") || command == "executable";
  }
  return false;
}

std::optional<std::size_t> SubmitFile::place_of(std::string_view name) const {
  const std::string wanted = plain_command(name);
  for (std::size_t i = queue_; i-- > 0;)
    if (command_at(i) == wanted) return i;
  return std::nullopt;
}

std::optional<std::string> SubmitFile::value(std::string_view name) const {
  const auto place = place_of(name);
  if (!place) return std::nullopt;
  std::string whole(trim(lines_[*place]));
  for (std::size_t i = *place + 1; i < lines_.size() && continues_[i]; ++i) {
    if (trim(lines_[i]).starts_with('#')) continue;
    whole.pop_back();
    whole += trim(lines_[i]);
  }
  return std::string(trim(std::string_view(whole).substr(whole.find('=') + 1)));
}

void SubmitFile::set(const std::string& name, const std::string& value) {
  const char* const ending = !lines_.empty() && lines_.front().ends_with("\r\n") ? "\r\n" : "\n";
  const std::string whole_line = fmt::format("{} = {}{}", name, value, ending);
  const auto place = place_of(name);
  if (!place) {
    const auto at = static_cast<std::ptrdiff_t>(queue_++);
    lines_.insert(lines_.begin() + at, whole_line);
    continues_.insert(continues_.begin() + at, false);
    return;
  }
  for (std::size_t i = *place + 1; i < lines_.size() && continues_[i]; ++i) {
    lines_[i].insert(0, "# ");
    continues_[i] = false;
  }
  std::string& line = lines_[*place];
  const auto start = line.find_first_not_of(" \t", line.find('=') + 1);
  // An attribute that is set directly takes no unit.
  const bool is_attribute = trim(line).starts_with('+') || to_lower(trim(line)).starts_with("my.");
  line = is_attribute ? whole_line : line.substr(0, start) + value + ending;
}

}  // namespace crossjack::condor
