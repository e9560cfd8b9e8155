#include "schedulers/slurm/batch_script.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "schedulers/slurm/sbatch_options.h"

namespace crossjack::slurm {
namespace {

constexpr std::string_view directive = "#SBATCH";

// The words after "#SBATCH", up to a comment. Blanks between quotes do not end a word.
std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (line = trim(after_prefix(line, directive).value_or("")); !line.empty() && line.front() != '#';
       line = trim(line)) {
    std::size_t end = 0;
    for (char quote = 0; end < line.size() && (quote != 0 || (!is_space(line[end]) && line[end] != '#'));
         ++end)
      if (quote == 0 ? line[end] == '"' || line[end] == '\'' : line[end] == quote)
        quote = quote == 0 ? line[end] : '\0';
    words.push_back(line.substr(0, end));
    line.remove_prefix(end);
  }
  return words;
}

std::vector<SbatchOption> options_in(std::string_view line) {
  const auto all = words_of(line);
  std::span<const std::string_view> words(all);
  return take_options(words);
}

std::string_view unquoted(std::string_view value) {
  const bool quoted =
      value.size() > 1 && (value.front() == '"' || value.front() == '\'') && value.back() == value.front();
  return quoted ? value.substr(1, value.size() - 2) : value;
}

}  // namespace

BatchScript::BatchScript(std::string_view text) {
  while (!text.empty()) {
    const auto length = std::min(text.find('\n'), text.size() - 1) + 1;
    text.remove_prefix(lines_.emplace_back(text.substr(0, length)).size());
  }
}

std::size_t BatchScript::head_end() const {
  const auto is_command = [](std::string_view line) {
    line = trim(without_bom(line));
    return !line.empty() && !line.starts_with('#');
  };
  return static_cast<std::size_t>(std::ranges::find_if(lines_, is_command) - lines_.begin());
}

std::map<std::string, std::string> BatchScript::options() const {
  std::map<std::string, std::string> options;
  for (const std::string& line : std::span(lines_).first(head_end()))
    for (const SbatchOption& option : options_in(line)) options[option.name] = unquoted(option.value);
  return options;
}

bool BatchScript::is_heterogeneous() const {
  return std::ranges::any_of(std::span(lines_).first(head_end()), [](const std::string& line) {
    const auto words = words_of(line);
    return !words.empty() && (to_lower(words.front()) == "hetjob" || to_lower(words.front()) == "packjob");
  });
}

void BatchScript::set(const std::string& name, const std::string& value) {
  std::optional<std::size_t> after_directives;
  for (std::size_t i = head_end(); i-- > 0;) {
    std::string& line = lines_[i];
    if (line.starts_with(directive) && !after_directives) after_directives = i + 1;
    const auto options = options_in(line);
    const auto last =
        std::find_if(options.rbegin(), options.rend(), [&](const auto& each) { return each.name == name; });
    if (last == options.rend() || last->value.empty()) continue;
    line.replace(static_cast<std::size_t>(last->value.data() - line.data()), last->value.size(), value);
    return;
  }
  const std::size_t at = after_directives.value_or(head_end() > 0 ? 1 : 0);
  const std::string_view ending = !lines_.empty() && lines_.front().ends_with("\r\n") ? "\r\n" : "\n";
  if (at > 0 && !lines_[at - 1].ends_with('\n')) lines_[at - 1] += ending;
  lines_.insert(lines_.begin() + static_cast<std::ptrdiff_t>(at),
                fmt::format("{} --{}={}{}", directive, name, value, ending));
}

}  // namespace crossjack::slurm
