#include <algorithm>

#include "command_line.h"
#include "model/job_id.h"
#include "os/clock.h"
#include "server/server.h"

namespace crossjack {
namespace {

ServerOptions server_options(const Settings& settings) {
  std::vector<std::string> clusters;
  std::ranges::transform(settings.list("server.clusters"), std::back_inserter(clusters),
                         checked_cluster_name);
  return {.http = {.listen = http::parse_endpoint(settings.text("server.listen")),
                   .certificate_file = settings.text("server.tls_certificate"),
                   .key_file = settings.text("server.tls_key")},
          .access = {settings.list("server.admins"), settings.list("server.proxies"),
                     settings.text("server.proxy_header")},
          .key_file = settings.text("server.key_file"),
          .data_directory = settings.text("server.data"),
          .clusters = std::move(clusters),
          .poll_interval = settings.number("server.poll_interval"),
          .history = settings.number("server.history_days") * day};
}

int server_main(CLI::App& app, const std::function<void()>& parse) {
  Settings::Flags flags;
  std::string user;
  double days = 30;
  app.description("Stores what the agents measure, joins it with Slurm's records, and serves reports.");
  add_setting_flags(app, "server", flags);
  CLI::App* token =
      app.add_subcommand("token", "Print a token that stands for a user where MUNGE does not run")
          ->fallthrough();
  token->add_option("USER", user, "The user")->required();
  token->add_option("--days", days, "How long it is good for [30]")->check(CLI::Range(0.0, 3650.0));
  parse();

  const Settings settings = Settings::load(flags);
  if (token->parsed()) {
    print(SiteKey::load(settings.text("server.key_file")).make_token(user, wall_time() + days * day) + "\n");
  } else {
    run_server(server_options(settings));
  }
  return 0;
}

}  // namespace
}  // namespace crossjack

int main(int argc, char** argv) {
  return crossjack::run_main(argc, argv, "crossjack-server", crossjack::server_main);
}
