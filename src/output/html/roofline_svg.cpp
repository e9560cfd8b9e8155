#include "output/html/roofline_svg.h"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "output/escapes.h"
#include "output/text/screen.h"

namespace crossjack::views {
namespace {

constexpr double plot_left = 92;
constexpr double plot_right = 700;
constexpr double plot_top = 34;
constexpr double plot_bottom = 370;
constexpr double legend_row = 18;

constexpr std::string_view svg_style =
    "<style>svg{--ink:#1c2430;--faint:#566070;--grid:#dfe3e8;--paper:#fff;--point:#b4400b;--roof:#1558b0}"
    "@media(prefers-color-scheme:dark){svg{--ink:#e6eaf0;--faint:#a5afbd;--grid:#343c48;--paper:#181d25;"
    "--point:#ffa066;--roof:#80b4ff}}"
    "text{font:12px "
    "sans-serif;fill:var(--ink)}.faint{fill:var(--faint);stroke:var(--paper);stroke-width:3;paint-order:"
    "stroke}.paper{fill:var(--paper)}"
    ".grid{stroke:var(--grid)}.roof{stroke:var(--roof);stroke-width:2.5}.minor{stroke:var(--faint)}"
    ".point{fill:var(--point);stroke:var(--paper)}.number{fill:var(--paper);font-weight:bold;font-size:11px}<"
    "/style>";

// Whole powers of ten around some values.
struct LogAxis {
  double from;
  double to;
  double lowest = 99;
  double highest = -99;

  void include(Figure value) {
    if (!value || *value <= 0) return;
    const double power = std::clamp(std::log10(*value), -9.0, 21.0);
    lowest = std::min(lowest, std::floor(power - 0.15));
    highest = std::max(highest, std::ceil(power + 0.15));
  }
  [[nodiscard]] double pixels_for_ten() const { return (to - from) / (highest - lowest); }
  [[nodiscard]] double at(double value) const {
    return from + (std::clamp(std::log10(value), lowest, highest) - lowest) * pixels_for_ten();
  }
};

class RooflineChart {
 public:
  explicit RooflineChart(const Roofline& roofline) : roofline_(roofline) {
    const bool on_one_core = !roofline.points.empty() && main_point(roofline).cpus_busy < 1.25;
    for (const Roof& roof : roofline.roofs) (on_one_core ? lower_to : raise_to)(cores_, roof.cores);
    across_.include(0.1);
    across_.include(10);
    for (const RooflinePoint& point : roofline.points) {
      across_.include(point.flops_per_byte);
      across_.include(point.ridge_flops_per_byte);
      up_.include(point.flops_per_second);
    }
    for (const Roof& roof : roofline.roofs)
      up_.include(roof.kind == roof_kind::compute ? roof.per_second : roof.per_second / 10);
    if (up_.lowest > up_.highest) up_.include(1e9);
  }

  std::string draw() {
    draw_grid();
    for (const Roof& roof : roofline_.roofs) draw_roof(roof);
    double row = plot_bottom + 44;
    for (std::size_t i = 0; i < roofline_.points.size(); ++i) draw_point(i, row += legend_row);
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {0}" width="720" height="{0}" role="img">)"
        R"(<title>{1}</title>{2}<rect class="paper" width="100%" height="100%"/>{3}</svg>)"
        "\n",
        row + 14, html_text("Roofline. " + roofline_.verdict), svg_style, body_);
  }

 private:
  void line(std::string_view style, double x1, double y1, double x2, double y2) {
    body_ +=
        fmt::format(R"(<line {} x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", style, x1, y1, x2, y2);
  }

  void text(std::string_view words, double x, double y, std::string_view anchor, std::string_view style = "",
            double degrees = 0) {
    body_ += fmt::format(
        R"~(<text class="{}" text-anchor="{}" transform="translate({:.1f} {:.1f}) rotate({:.1f})">{}</text>)~",
        style, anchor, x, y, degrees, html_text(words));
  }

  void draw_grid() {
    for (auto power = static_cast<int>(across_.lowest); power <= across_.highest; ++power) {
      const double x = across_.at(std::pow(10, power));
      line(R"(class="grid")", x, plot_top, x, plot_bottom);
      text(fmt::format("{:g}", std::pow(10, power)), x, plot_bottom + 16, "middle", "faint");
    }
    for (auto power = static_cast<int>(up_.lowest); power <= up_.highest; ++power) {
      const double y = up_.at(std::pow(10, power));
      line(R"(class="grid")", plot_left, y, plot_right, y);
      text(format_flops(std::pow(10, power)), plot_left - 6, y + 4, "end", "faint");
    }
    text("FLOPs for each byte from memory", (plot_left + plot_right) / 2, plot_bottom + 36, "middle");
    std::string title = clip(roofline_.machine, 60);
    if (cores_) title += cores_ == 1.0 ? ", one core" : fmt::format(", {:.0f} cores", *cores_);
    text(roofline_.derived ? title + " (derived)" : title, plot_left, plot_top - 14, "start");
  }

  // The highest roof of the other kind, where this one ends.
  [[nodiscard]] Figure opposite(const Roof& roof) const {
    Figure highest;
    for (const Roof& other : roofline_.roofs)
      if (other.kind != roof.kind && other.cores == roof.cores) raise_to(highest, other.per_second);
    return highest;
  }

  void draw_roof(const Roof& roof) {
    if (roof.cores != cores_ || roof.per_second <= 0) return;
    const double first = std::pow(10, across_.lowest);
    const double last = std::pow(10, across_.highest);
    if (roof.kind == roof_kind::compute) {
      const double y = up_.at(roof.per_second);
      line(R"(class="roof")", across_.at(ratio(roof.per_second, opposite(roof)).value_or(first)), y,
           plot_right, y);
      // Roofs are often a factor of two apart, so their names take turns.
      text(fmt::format("{} {}", roof.name, format_flops(roof.per_second)),
           plot_right - 4 - 150 * (named_++ % 3), y - 5, "end");
      return;
    }
    const double from = std::max(first, std::pow(10, up_.lowest) / roof.per_second);
    const double to = std::min(last, opposite(roof).value_or(std::pow(10, up_.highest)) / roof.per_second);
    if (to <= from) return;
    const bool is_cache = roof.name != "memory";
    const double x = across_.at(from);
    const double y = up_.at(from * roof.per_second);
    line(is_cache ? R"(class="minor" stroke-dasharray="4 3")" : R"(class="roof")", x, y, across_.at(to),
         up_.at(to * roof.per_second));
    const double slope = up_.pixels_for_ten() / across_.pixels_for_ten();
    const double along = is_cache ? 8 + 88 * (caches_++ % 3) : 8;
    text(fmt::format("{} {}", roof.name, format_bandwidth(roof.per_second)), x + along,
         y + along * slope + (is_cache ? -4 : 16), "start", is_cache ? "faint" : "",
         std::atan(slope) * 180 / std::numbers::pi);
  }

  void marker(std::size_t place, double x, double y) {
    body_ += fmt::format(R"(<circle class="point" cx="{:.1f}" cy="{:.1f}" r="8"/>)", x, y);
    text(std::to_string(place + 1), x, y + 4, "middle", "number");
  }

  void draw_point(std::size_t place, double row) {
    const RooflinePoint& point = roofline_.points[place];
    // With no byte from memory, it lies at the right edge.
    if (point.flops_per_second > 0.0 && point.bytes)
      marker(place, across_.at(point.flops_per_byte.value_or(1e99)),
             up_.at(point.flops_per_second.value_or(1)));
    marker(place, plot_left + 8, row - 4);
    text(fmt::format(
             "{}: {}{}", clip(point.name, 44), cell(point.flops_per_second, format_flops),
             point.share_of_attainable
                 ? fmt::format(", {} of its {} roof", format_percent(*point.share_of_attainable), point.bound)
                 : ""),
         plot_left + 22, row, "start");
  }

  const Roofline& roofline_;
  Figure cores_;  // Whose roofs are drawn.
  LogAxis across_{plot_left, plot_right};
  LogAxis up_{plot_bottom, plot_top};
  int named_ = 0;
  int caches_ = 0;
  std::string body_;
};

}  // namespace

std::string roofline_svg(const Roofline& roofline) { return RooflineChart(roofline).draw(); }

}  // namespace crossjack::views
