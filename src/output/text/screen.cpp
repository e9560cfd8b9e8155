#include "output/text/screen.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/text.h"

namespace crossjack::views {
namespace {

std::string repeated(std::string_view text, std::size_t times) {
  std::string result;
  for (; times > 0; --times) result += text;
  return result;
}

}  // namespace

std::string cell(Figure figure, std::string (*format)(double)) { return figure ? format(*figure) : "?"; }
std::string whole(double number) { return fmt::format("{:.0f}", number); }

std::size_t width_of(std::string_view text) {
  return fitting_prefix(printable(text), std::string::npos).columns;
}

std::string clip(std::string_view text, std::size_t width) {
  std::string safe = printable(text);
  if (fitting_prefix(safe, width).bytes == safe.size()) return safe;
  return width == 0 ? "" : safe.substr(0, fitting_prefix(safe, width - 1).bytes) + "…";
}

std::string align_left(std::string_view text, std::size_t width) {
  const std::string fitting = clip(text, width);
  return fitting + std::string(width - width_of(fitting), ' ');
}

std::string align_right(std::string_view text, std::size_t width) {
  const std::string fitting = clip(text, width);
  return std::string(width - width_of(fitting), ' ') + fitting;
}

void Screen::put(const std::string& text, Tone tone) {
  constexpr std::array codes{"", "1", "2", "32", "33", "1;31"};  // In the order of Tone.
  if (std::exchange(gap_wanted_, false)) text_ += '\n';
  const bool painted = colour_ && tone != Tone::plain && !trim(text).empty();
  text_ += painted ? fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), text) : text;
}

void Screen::unbroken(const Piece& piece) {
  std::string safe;
  for (std::string_view rest = piece.text; !rest.empty();) {
    const bool has_tab = rest.find('\t') != std::string_view::npos;
    safe += printable(take_until(rest, '\t')) + (has_tab ? "\t" : "");
  }
  put(safe, piece.tone);
  text_ += '\n';
}

void Screen::line(const std::vector<Piece>& pieces, std::size_t width) {
  std::size_t room = width;
  for (const Piece& piece : pieces) {
    const std::string text = clip(piece.text, room);
    room -= width_of(text);
    put(text, piece.tone);
  }
  while (text_.ends_with(' ')) text_.pop_back();
  text_ += '\n';
}

void Screen::paragraph(const Piece& lead, const Piece& body) {
  const std::size_t indent = width_of(lead.text);
  const std::string safe = printable(body.text);
  Piece start = lead;
  for (std::string_view rest = safe; !rest.empty(); start = {std::string(indent, ' ')}) {
    std::size_t end = fitting_prefix(rest, columns - indent).bytes;
    if (const auto space = rest.rfind(' ', end); end < rest.size() && space != std::string_view::npos)
      end = space;
    // A lead as wide as the screen leaves room for nothing.
    if (end == 0 && rest.front() != ' ') end = rest.size();
    line({start, {std::string(rest.substr(0, end)), body.tone}});
    rest = trim(rest.substr(end));
  }
}

std::pair<std::string, std::string> meter(double share, std::size_t width) {
  const auto filled =
      static_cast<std::size_t>(std::round(std::clamp(share, 0.0, 1.0) * static_cast<double>(width)));
  return {repeated("█", filled), repeated("░", width - filled)};
}

std::string sparkline(const std::vector<Figure>& values, double top) {
  constexpr std::array bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string line;
  for (const Figure& value : values) {
    const double height =
        std::clamp(ratio(value, top).value_or(0), 0.0, 1.0) * static_cast<double>(bars.size());
    line += value ? bars.at(static_cast<std::size_t>(std::max(1.0, std::round(height))) - 1) : "·";
  }
  return line;
}

}  // namespace crossjack::views
