#include "schedulers/htcondor/node/startd.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/subprocess.h"
#include "base/text.h"

namespace crossjack {
namespace {

constexpr Seconds condor_timeout = 20;

// Empty if it is not set. condor_config_val exits with 1 both for that and for a broken configuration, so it
// is first asked for a setting that always has a value.
std::string startd_setting(const char* name) {
  std::string output;
  try {
    run_program({{"condor_config_val", "-subsystem", "startd", "FULL_HOSTNAME", name}, {}, condor_timeout},
                [&](std::string_view text) { output += text; });
  } catch (const Error&) {
    if (output.empty()) throw;
  }
  std::string_view lines = output;
  take_until(lines, '\n');
  return std::string(trim(lines));
}

bool has_condor_commands() {
  return std::ranges::any_of(split(environment("PATH").value_or(""), ':'), [](std::string_view directory) {
    return ::access(fmt::format("{}/condor_config_val", directory).c_str(), X_OK) == 0;
  });
}

}  // namespace

Startd::Startd() : is_installed_(has_condor_commands()) {}

std::vector<SlotJob> Startd::busy_slots() {
  if (!is_installed_) throw Error("condor_config_val is not on the agent's PATH");
  if (address_file_.empty()) address_file_ = startd_setting("STARTD_ADDRESS_FILE");
  if (address_file_.empty()) throw Error("HTCondor has no STARTD_ADDRESS_FILE");
  const std::string address(word_at(read_file(address_file_, 1 << 16), 0));
  return parse_busy_slots(output_of(
      {{"condor_status", "-direct", address, "-long", "-attributes", slot_attributes}, {}, condor_timeout}));
}

std::string Startd::container_name(const std::string& id) {
  if (docker_.empty()) docker_ = startd_setting("DOCKER");
  if (docker_.empty()) return "";
  std::vector<std::string> command;
  for (std::string_view rest = docker_; !rest.empty();) command.emplace_back(take_word(rest));
  command.insert(command.end(), {"inspect", "--format", "{{.Name}}", id});
  return output_of({std::move(command), {}, condor_timeout});
}

}  // namespace crossjack
