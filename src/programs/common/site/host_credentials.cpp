#include "programs/common/site/host_credentials.h"

#include <algorithm>

#include "base/net/munge.h"
#include "base/os/host.h"
#include "base/text.h"
#include "schedulers/scheduler.h"

namespace crossjack {

HostCredentials::HostCredentials(const Settings& settings) {
  if (const std::string& user = settings.text("client.server_user"); !user.empty()) {
    server_uid_ = user_id(user);
    if (!server_uid_) throw UsageError("client.server_user is '{}', but there is no such user here", user);
  }
  std::string socket;
  std::ptrdiff_t before_munge = 0;
  for (const Scheduler* scheduler : all_schedulers()) {
    SignInSetup setup = scheduler->sign_in_setup();
    if (socket.empty()) socket = setup.munge_socket;
    if (setup.maker)
      ways_.insert(setup.before_munge ? ways_.begin() + before_munge++ : ways_.end(),
                   {std::move(setup.maker), setup.remedy});
  }
  const auto munge = [socket](const std::string& target, std::optional<std::uint32_t> reader) {
    return "MUNGE " + make_munge_credential(target, reader, socket);
  };
  ways_.insert(ways_.begin() + before_munge, {munge, before_munge == 0 ? "start munged" : "", true});
}

void HostCredentials::leave_out_munge() {
  std::erase_if(ways_, [](const Way& way) { return way.is_munge; });
}

void HostCredentials::offer(const std::string& target,
                            const std::function<bool(const std::string&)>& is_accepted) {
  std::vector<std::string> causes;
  std::vector<std::string> remedies;
  bool has_offered = false;
  for (auto way = ways_.begin(); way != ways_.end(); ++way) {
    std::string authorization;
    try {
      authorization = way->make(target, server_uid_);
    } catch (const Error& error) {
      if (way->remedy.empty()) continue;
      causes.emplace_back(error.what());
      remedies.emplace_back(way->remedy);
      continue;
    }
    has_offered = true;
    if (!is_accepted(authorization)) continue;
    std::rotate(ways_.begin(), way, way + 1);
    return;
  }
  if (has_offered) return;
  if (causes.empty()) causes.emplace_back("no scheduler here has credentials of its own");
  remedies.emplace_back("run `crossjack login`");
  remedies.emplace_back("get a token from an admin and set CROSSJACK_TOKEN_FILE");
  throw NoCredential("{}; {}", join(causes, ", and "), join(remedies, ", or "));
}

}  // namespace crossjack
