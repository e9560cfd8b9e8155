#include "base/os/terminal.h"
#include "base/text.h"
#include "model/job_id.h"
#include "output/json/portal_json.h"
#include "programs/cli/main/commands.h"
#include "programs/common/site/server_link.h"

namespace crossjack {

int web_command(const WebArguments& arguments, const Settings& settings) {
  const std::string cluster = arguments.cluster.empty() ? "-" : checked_cluster_name(arguments.cluster);
  const std::string page =
      arguments.id.empty() ? "jobs" : fmt::format("job/{}/{}", cluster, checked_job_id(arguments.id));
  ServerLink server(settings);
  if (!server.is_set())
    throw Error(
        "the portal needs a server, and none is set in CROSSJACK_SERVER or client.server; without one, `crossjack job ID --html FILE` writes a job's page");
  const views::SignInLink link = views::link_from_json(server.ask("/api/v1/links", "POST"));
  const http::Url portal =
      http::parse_url(link.portal_url.empty() ? settings.text("client.server") : link.portal_url);
  // After the "#", the code reaches no log, and no program that previews links can use it up.
  print(fmt::format("{}/#/{}?code={}\n", portal.text(), page, http::percent_encode(link.code)));
  std::fputs(fmt::format("Open it within {}. It signs one browser in as you, so keep it to yourself.\n",
                         count_of(link.lasts_seconds / minute, "minute"))
                 .c_str(),
             stderr);
  return 0;
}

}  // namespace crossjack
