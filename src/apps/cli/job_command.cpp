#include <unistd.h>

#include <algorithm>

#include "client/job_client.h"
#include "commands.h"
#include "model/job_id.h"
#include "model/text.h"
#include "os/files.h"
#include "os/host.h"
#include "os/log.h"
#include "os/terminal.h"
#include "records/slurm/local_cluster.h"
#include "views/report_text.h"

namespace crossjack {
namespace {

JobClient::Options client_options(const JobArguments& arguments, const Settings& settings) {
  JobClient::Options options{.ca_file = settings.text("client.ca_file"),
                             .detail = arguments.json ? views::Detail::full : views::Detail::summary};
  if (!arguments.cluster.empty()) options.cluster = checked_cluster_name(arguments.cluster);
  if (settings.text("client.server").empty()) return options;
  options.server = http::parse_url(settings.text("client.server"));
  options.local_cluster = slurm::local_cluster_name();
  if (const std::string& path = settings.text("client.token_file"); !path.empty()) {
    options.token = trim(read_file(path, 4096));
    if (options.token.empty() || printable(options.token) != options.token)
      throw Error("{} does not hold a token from `crossjack-server token`", path);
  }
  if (const std::string& user = settings.text("client.server_user"); !user.empty()) {
    options.server_uid = user_id(user);
    if (!options.server_uid)
      throw UsageError("client.server_user is '{}', but there is no such user here", user);
  }
  return options;
}

}  // namespace

int job_command(const JobArguments& arguments, const Settings& settings) {
  std::vector<std::string> ids;
  std::ranges::transform(arguments.ids, std::back_inserter(ids), checked_job_id);
  if (ids.empty()) ids.emplace_back(JobClient::latest);

  JobClient client(client_options(arguments, settings));
  std::vector<Report> reports;
  for (const std::string& id : ids) {
    try {
      reports.push_back(client.report(id));
    } catch (const Error& error) {
      log_line(error.what());  // One bad id does not cost the others.
    }
  }

  if (arguments.json && ids.size() > 1) print(views::report_array_json(reports));
  for (const Report& report : reports) {
    if (!arguments.json) {
      print((&report == reports.data() ? "" : "\n\n") +
            views::report_text(report, {wants_colour(STDOUT_FILENO), arguments.all}));
    } else if (ids.size() == 1) {
      print(views::report_json(report));
    }
  }
  return reports.size() == ids.size() ? 0 : 1;
}

}  // namespace crossjack
