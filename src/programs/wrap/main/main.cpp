#include <cstdio>

#include "base/os/host.h"
#include "base/os/log.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "collect/command/child.h"
#include "programs/wrap/wrapper.h"

namespace crossjack {
namespace {

// Reading YAML would take a library, so the agent's program, if it is here, turns the file into options.
std::vector<std::string> site_options() {
  const std::string agent = path_beside_this_program("crossjack-agent");
  const std::string file = environment("CROSSJACK_CONFIG").value_or("/etc/crossjack/config.yaml");
  if (::access(file.c_str(), R_OK) != 0 || ::access(agent.c_str(), X_OK) != 0) return {};
  const std::string lines = output_of({.arguments = {agent, "wrap", "--print-site-settings"},
                                       .environment = {"LD_LIBRARY_PATH", "LD_PRELOAD"},
                                       .timeout = 2});
  std::vector<std::string> options;
  for (const auto line : split(lines, '\n'))
    if (line.starts_with("--")) options.emplace_back(line);
  return options;
}

chirp::WrapOptions options_from(const std::vector<std::string>& arguments) {
  chirp::WrapOptions own = chirp::parse_wrap_options(arguments);
  if (own.command.empty()) throw UsageError("name the job's command, as in: crossjack-wrap -- ./fit.sh");
  if (!own.site_settings) return own;
  try {
    std::vector<std::string> all = site_options();
    all.insert(all.end(), arguments.begin(), arguments.end());
    return chirp::parse_wrap_options(all);
  } catch (const Error& error) {
    if (own.verbose) log("the site's settings are left out: {}", error.what());
    return own;
  }
}

}  // namespace
}  // namespace crossjack

int main(int argc, char** argv) {
  using namespace crossjack;
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    for (const std::string& argument : arguments) {
      if (argument == "--help" || argument == "-h") return std::fputs(chirp::wrap_help, stdout) < 0 ? 1 : 0;
      if (argument == "--version") return std::puts("crossjack-wrap " CROSSJACK_VERSION) < 0 ? 1 : 0;
      if (argument == "--" || !argument.starts_with("--")) break;
    }
    chirp::wrap(options_from(arguments));
  } catch (const CannotStart& error) {
    log_line(error.what());
    return error.exit_status();
  } catch (const std::exception& error) {
    log_line(error.what());
    return 2;
  }
}
