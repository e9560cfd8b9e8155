#include "base/os/terminal.h"
#include "programs/cli/main/commands.h"
#include "programs/common/site/host_credentials.h"

namespace crossjack {

// It never prints a stored token, since the caller may be about to ask another server than client.server.
int credential_command(const CredentialArguments& arguments, const Settings& settings) {
  if (!arguments.path.starts_with('/'))
    throw UsageError("give the request's path and query without the server, such as /api/v1/jobs?mine=true");
  HostCredentials credentials(settings);
  if (arguments.without_munge) credentials.leave_out_munge();
  credentials.offer(arguments.path, [](const std::string& authorization) {
    print(authorization + "\n");
    return true;
  });
  return 0;
}

}  // namespace crossjack
