#include <unistd.h>

#include "base/os/fd.h"
#include "base/os/host.h"
#include "base/os/subprocess.h"
#include "programs/cli/main/commands.h"

namespace crossjack {
namespace {

[[noreturn]] void hand_over_to(const char* program, const std::vector<std::string>& arguments,
                               std::string_view hint) {
  const std::string path = path_beside_this_program(program);
  ::execv(path.c_str(), null_terminated(arguments).data());
  throw Error("cannot run {}: {}. {}", path, errno_text(), hint);
}

}  // namespace

void import_command(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"crossjack", "import"});
  hand_over_to("crossjack-server", arguments, "Jobs are imported on the server's host");
}

void export_command(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"crossjack", "export"});
  hand_over_to("crossjack-server", arguments, "Jobs are exported on the server's host");
}

void alerts_command(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "crossjack");
  hand_over_to("crossjack-alerts", arguments, "Install it beside crossjack");
}

void roofline_command(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "crossjack");
  hand_over_to("crossjack-roofline", arguments, "Install it beside crossjack");
}

}  // namespace crossjack
