#include "schedulers/slurm/sacct_json.h"

#include <utility>

#include "base/text.h"

namespace crossjack::slurm {

bool opens_json(std::string_view text) {
  text = trim(without_bom(text));
  const auto second = trim(text.substr(text.empty() ? 0 : 1));
  return (text.starts_with('{') && (second.starts_with('"') || second.starts_with('}'))) ||
         (text.starts_with('[') &&
          (second.starts_with('{') || second.starts_with(']') || second.starts_with('[')));
}

// Prompts, commands and warnings get saved above, between and below the JSON.
void SacctJsonParser::take_outside(char c) {
  constexpr std::size_t longest_line = 4096;
  if (outside_.size() < longest_line && !(outside_.empty() && (is_space(c) || c == ','))) outside_ += c;
  const auto text = trim(without_bom(outside_));
  if (text == "{" || text == "[") return;  // The next sign decides.
  if (opens_json(text)) {
    open(text.front());
    outside_.clear();
    feed({&c, 1});
  } else if (c == '\n') {
    if (saw_list_ && text.starts_with("sacct: error"))
      collector_.skip(line_ - 1, "an error", "Slurm reports one here, so jobs may be missing");
    collector_.take_title(std::exchange(outside_, {}));
  }
}

void SacctJsonParser::open(char bracket) {
  if (++depth_ > deepest_nesting)
    throw Error("{}, line {}: it is nested more than {} deep", collector_.source(), line_, deepest_nesting);
  if (depth_ == 2) in_errors_ = key_ == "errors";
  if (depth_ == 3 && list_depth_ == 0 && key_ == "command") command_ = " ";
  if (depth_ == 3 && in_errors_)
    collector_.skip(line_, "an error", "Slurm reports one here, so jobs may be missing");
  if (bracket == '[' && list_depth_ == 0 && (depth_ == 1 || (depth_ == 2 && key_ == "jobs"))) {
    list_depth_ = depth_;
    saw_list_ = true;
  } else if (list_depth_ > 0 && depth_ == list_depth_ + 1) {
    job_ = bracket;
    job_line_ = line_;
  }
}

void SacctJsonParser::close(char bracket) {
  if (list_depth_ > 0 && depth_ == list_depth_ && bracket == '}')
    return collector_.remark(line_, "ignoring a stray '}'");
  if (list_depth_ > 0 && depth_ == list_depth_ + 1) {
    take_json_job(job_, job_line_, collector_);
    job_.clear();
  }
  if (!command_.empty()) collector_.take_title(std::exchange(command_, {}));
  if (depth_ == list_depth_) list_depth_ = 0;
  if (depth_ > 0) --depth_;
}

void SacctJsonParser::feed(std::string_view text) {
  constexpr std::size_t longest_key = 8;
  constexpr std::size_t longest_command = 4096;
  for (const char c : text) {
    if (c == '\n') ++line_;
    if (depth_ == 0) {
      take_outside(c);
      continue;
    }
    if (!command_.empty() && command_.size() < longest_command && (in_string_ || c == '"'))
      command_ += c == '"' ? ' ' : c;
    if (!job_.empty() && (in_string_ || c != ' ')) job_ += c;
    if (in_string_) {
      // No string spans lines, so one that has lost its quote ends with its line.
      in_string_ = c != '\n' && (escaped_ || c != '"');
      escaped_ = in_string_ && !escaped_ && c == '\\';
      if (in_string_ && job_.empty() && key_.size() < longest_key) key_ += c;
    } else if (c == '"') {
      in_string_ = true;
      key_.clear();
    } else if (c == '{' || c == '[') {
      open(c);
    } else if (c == '}' || c == ']') {
      close(c);
    }
  }
  if (job_.size() > largest_job)
    throw Error("{}, line {}: this job takes more than 64 MiB; save it with `sacct -P`", collector_.source(),
                job_line_);
}

void SacctJsonParser::finish() {
  if (!saw_list_)
    throw Error("{}: it is JSON, but has no list of \"jobs\" as `sacct --json` prints", collector_.source());
  if (depth_ > 0 || outside_ == "{")
    collector_.skip(job_.empty() ? line_ : job_line_, "the rest", "the file is cut short");
}

}  // namespace crossjack::slurm
