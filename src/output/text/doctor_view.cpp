#include "output/text/doctor_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "model/json/mapping.h"
#include "output/text/screen.h"

namespace crossjack::views {
namespace {

// In the order of Status.
constexpr std::array statuses{"ok", "skipped", "broken"};
constexpr std::array tones{Tone::good, Tone::faint, Tone::bad};

}  // namespace

std::string checks_text(const std::vector<Check>& checks, bool colour) {
  constexpr std::size_t width = 9;
  Screen screen(colour);
  for (const Check& check : checks) {
    const auto status = static_cast<std::size_t>(check.status);
    screen.paragraph(
        {align_left(check.fix.empty() ? statuses.at(status) : "BROKEN", width), tones.at(status)},
        {fmt::format("{}: {}", check.link, check.finding)});
    if (!check.fix.empty()) screen.paragraph({align_right("Fix: ", width + 5), Tone::strong}, {check.fix});
  }
  const auto broken = static_cast<double>(std::ranges::count(checks, Check::Status::broken, &Check::status));
  screen.gap();
  screen.line(
      {{broken == 0 ? "All that could be checked from here works." : count_of(broken, "thing") + " to fix.",
        Tone::strong}});
  return screen.text();
}

std::string checks_json(const std::vector<Check>& checks) {
  const auto write_check = [](JsonWriter& key, const Check& check) {
    key.text("link", check.link);
    key("status", statuses.at(static_cast<std::size_t>(check.status)));
    key.text("finding", check.finding);
    key("fix", check.fix);
  };
  return JsonWriter::write(JsonWriter::objects(checks, write_check)).indented();
}

}  // namespace crossjack::views
