#include "programs/agent/startd.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/subprocess.h"
#include "base/text.h"

namespace crossjack {
namespace {

std::string answer_of(std::vector<std::string> arguments) {
  constexpr Seconds timeout = 20;
  return output_of({.arguments = std::move(arguments), .timeout = timeout});
}

// One of HTCondor's settings, which is asked for until it has been told. Empty if it is not set.
std::function<std::string()> condor_setting(const char* name) {
  return [name, value = std::make_shared<std::string>()] {
    try {
      if (value->empty()) *value = trim(answer_of({"condor_config_val", "-subsystem", "startd", name}));
    } catch (const Error& error) {
      if (std::string_view(error.what()).find("Not defined") == std::string_view::npos) throw;
    }
    return *value;
  };
}

}  // namespace

HtcondorOptions local_htcondor(std::string base_cgroup) {
  const std::string path = environment("PATH").value_or("");
  if (std::ranges::none_of(split(path, ':'), [](std::string_view directory) {
        return ::access(fmt::format("{}/condor_config_val", directory).c_str(), X_OK) == 0;
      }))
    return {std::move(base_cgroup)};
  const auto busy_slots = [address_file = condor_setting("STARTD_ADDRESS_FILE")] {
    if (address_file().empty()) throw Error("HTCondor has no STARTD_ADDRESS_FILE");
    const std::string address(word_at(read_file(address_file(), 1 << 16), 0));
    return parse_busy_slots(answer_of(
        {"condor_status", "-direct", address, "-long", "-attributes", std::string(slot_attributes)}));
  };
  const auto container_name = [docker = condor_setting("DOCKER")](const std::string& id) {
    std::vector<std::string> command;
    const std::string program = docker();
    if (program.empty()) return std::string();
    for (std::string_view rest = program; !rest.empty();) command.emplace_back(take_word(rest));
    command.insert(command.end(), {"inspect", "--format", "{{.Name}}", id});
    return answer_of(std::move(command));
  };
  return {std::move(base_cgroup), busy_slots, container_name};
}

}  // namespace crossjack
