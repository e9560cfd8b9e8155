#include "programs/wrap/sandbox.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/host.h"
#include "programs/wrap/report_attributes.h"

namespace crossjack::chirp {
namespace {

constexpr Seconds greeting_timeout = 10;
constexpr const char* start_error_attribute = "ChirpCrossjackStartError";

std::string file_named_by(const char* variable) {
  constexpr std::size_t longest = 1 << 20;
  return read_sandbox_file(Dir("."), environment(variable).value_or(""), longest).value_or("");
}

// The starter runs sshd through the wrapper, with the job's ad and chirp. A site can change the program and
// its options, but they must name the configuration in the session's directory.
bool is_ssh_session(const std::vector<std::string>& command, std::string_view number = "") {
  const std::string directory = fmt::format("/.condor_ssh_to_job_{}{}", number, number.empty() ? "" : "/");
  return std::ranges::any_of(command, [&](const std::string& word) {
    return word.ends_with("/sshd_config") && word.find(directory) != std::string::npos;
  });
}

// A session takes the lowest free number, so a later one can be number 1 again.
bool claim_first_session(const std::vector<std::string>& command, const Sandbox& sandbox) {
  return is_ssh_session(command, "1") && ::mkdir(sandbox.own_file("session").c_str(), 0700) == 0;
}

// An interactive job's own program only sleeps until the first session begins. In a container, the starter
// runs a session's shell itself, out of our sight.
void require_the_jobs_work(const std::vector<std::string>& command, const Sandbox& sandbox) {
  if (!sandbox.slot.interactive) {
    if (is_ssh_session(command)) throw Error("this is a session of condor_ssh_to_job");
  } else if (Dir(sandbox.directory).status(".docker_sock") || !claim_first_session(command, sandbox)) {
    throw Error("of an interactive job, only the first session outside a container is measured");
  }
}

}  // namespace

// The cookie sets this run apart from earlier ones, should the job have its whole sandbox saved.
std::string Sandbox::own_file(std::string_view kind, const std::string& writer) const {
  const std::string place = directory + "/.crossjack";
  ::mkdir(place.c_str(), 0700);
  return fmt::format("{}/{}-{:x}", place, kind, std::hash<std::string>{}(address.cookie + " " + writer));
}

// HTCondor 23 moves a job into its cgroup only after starting it, and a child that we made before then would
// stay outside. The starter answers nothing until it has done that, so its answer is what to wait for.
Sandbox greet_starter(const std::vector<std::string>& command) {
  const auto address = parse_chirp_config(file_named_by("_CONDOR_CHIRP_CONFIG"));
  if (!address) throw Error("HTCondor offers it no chirp");
  const std::string ad_path = environment("_CONDOR_JOB_AD").value_or("");
  const std::string job_ad = file_named_by("_CONDOR_JOB_AD");
  Sandbox sandbox{ad_path.substr(0, ad_path.rfind('/') + 1) + ".", *address,
                  parse_slot_ad(file_named_by("_CONDOR_MACHINE_AD") + "\n" + job_ad)};
  require_the_jobs_work(command, sandbox);
  Connection greeting(*address, greeting_timeout);
  if (job_ad.find(start_error_attribute) != std::string::npos)
    greeting.set({{start_error_attribute, "undefined"}});
  return sandbox;
}

// Not in _CONDOR_WRAPPER_ERROR_FILE. The starter either cannot see that file in the job's private sandbox, or
// has the job run again without end.
void publish_failure_to_start(const Sandbox& sandbox, const std::string& reason) {
  auto attributes = chirp_attributes({}, true);
  attributes.push_back({start_error_attribute, ad_string(reason)});
  try {
    Connection(sandbox.address, greeting_timeout).set(attributes);
  } catch (const Error&) {
    // The reason is on the job's stderr as well.
  }
}

}  // namespace crossjack::chirp
