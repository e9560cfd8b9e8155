#include "output/html/report_page.h"

#include <fmt/core.h>

#include "base/text.h"
#include "output/escapes.h"
#include "output/json/report_json.h"
#include "output/text/report_text.h"

namespace crossjack::views {

std::string report_page(const Report& job, std::string_view shell) {
  std::string data;  // Without a "<", nothing in it can end its element.
  for (const char c : report_json(job, Detail::page)) data += c == '<' ? "\\u003c" : std::string(1, c);
  std::string text;
  const std::string plain = report_text(job, {});
  for (const auto line : split(plain, '\n')) text += html_text(line) + "\n";
  const std::string title =
      html_text(job.is_command() ? job.name : fmt::format("Job {}: {}", job.id, job.name));

  std::string page;
  for (const auto& [mark, value] : std::to_array<std::pair<std::string_view, std::string_view>>(
           {{"@TITLE@", title}, {"@TEXT@", text}, {"@JOB@", data}})) {
    const auto place = shell.find(mark);
    page.append(shell.substr(0, place)).append(value);
    shell.remove_prefix(place + mark.size());
  }
  return page.append(shell);
}

}  // namespace crossjack::views
