#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/error.h"
#include "base/os/output_file.h"
#include "base/os/terminal.h"
#include "output/html/roofline_svg.h"
#include "output/text/roofline_view.h"
#include "programs/common/flags/command_line.h"
#include "programs/roofline/profile.h"

namespace crossjack {
namespace {

struct Output {
  const char* flag;
  const char* help;
  std::string (*format)(const Roofline&);
  std::string path;
};

void list_events() {
  for (const roofline::EventSet& set : roofline::known_event_sets())
    for (const std::string& pmu : set.pmus)
      for (const auto& [name, each] : set.events)
        print(fmt::format(
            "{} {} {}\n", pmu, name,
            each.bytes > 0 ? fmt::format("{} bytes", each.bytes) : fmt::format("{} FLOPs", each.flops)));
}

int roofline_main(Command app, const std::function<void()>& parse, std::vector<std::string> command) {
  roofline::ProfileRequest request{std::move(command)};
  std::array outputs{Output{"--json", "Also write the result to this file as JSON", views::roofline_json},
                     Output{"--html", "Also write it as a page with a chart", views::roofline_page},
                     Output{"--svg", "Also write the chart alone", views::roofline_svg}};
  bool only_roofs = false;
  bool listing = false;
  std::string method;
  std::string flop_events;
  std::string byte_events;
  app.describe(
      "Shows whether a command is limited by compute or by memory: crossjack roofline [OPTIONS] -- CMD...");
  for (Output& output : outputs) app.option(output.flag, "FILE", output.path, output.help);
  app.option("--method", "NAME", method, "papi or valgrind [the first that works]");
  app.flag("--roofs", only_roofs, "Show only the machine's roofs, with no command");
  app.flag("--measure-anew", request.measure_anew, "Measure the roofs again, though they are known");
  Flag flops =
      app.option("--flop-events", "LIST", flop_events, "PAPI's events for FLOPs, as NAME[*WEIGHT],...");
  Flag bytes =
      app.option("--byte-events", "LIST", byte_events, "And those for bytes, such as PAPI_L3_TCM*64");
  flops.needs(bytes);
  bytes.needs(flops);
  app.flag("--list-events", listing, "List the events that are tried without those");
  std::vector<std::string> stray;
  app.option("CMD", "", stray, "The command, after --");
  parse();

  if (listing) {
    list_events();
    return 0;
  }
  if (!stray.empty() || request.command.empty() != only_roofs)
    throw UsageError(
        "give either --roofs, or a command after --, as in: crossjack roofline -- python train.py");
  if (!method.empty() && method != "papi" && method != "valgrind")
    throw UsageError("--method must be papi or valgrind, not '{}'", method);
  if (flops.was_given()) request.event_sets = {roofline::typed_event_set(flop_events, byte_events)};
  request.may_use_papi = method != "valgrind";
  request.may_use_valgrind = method == "valgrind" || (method.empty() && !flops.was_given());
  for (const Output& output : outputs)
    if (!output.path.empty()) check_writable(output.path);

  const Roofline result = roofline::profile(request);
  if (request.command.empty()) {
    print(views::roofline_text(result, wants_colour(STDOUT_FILENO)));
  } else {
    std::fputs(("\n" + views::roofline_text(result, wants_colour(STDERR_FILENO))).c_str(), stderr);
  }
  for (const Output& output : outputs)
    if (!output.path.empty()) write_output(output.path, output.format(result));
  return 0;
}

}  // namespace
}  // namespace crossjack

int main(int argc, char** argv) {
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
  return crossjack::run_main(static_cast<int>(dashes - argv), argv, "crossjack roofline",
                             [&](crossjack::Command app, const auto& parse) {
                               return crossjack::roofline_main(app, parse, {std::min(dashes + 1, end), end});
                             });
}
