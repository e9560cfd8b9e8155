#include <algorithm>

#include <arpa/inet.h>
#include <array>
#include "base/os/clock.h"
#include "base/os/secret_file.h"
#include "base/os/terminal.h"
#include "programs/common/file_options.h"
#include "programs/common/flags/command_line.h"
#include "programs/server/importer.h"
#include "programs/server/main/export_command.h"
#include "programs/server/main/store_commands.h"
#include "programs/server/main/trust_commands.h"
#include "programs/server/server.h"
#include "schedulers/scheduler.h"
#include "store/sql/store.h"

namespace crossjack {
namespace {

PortalOptions portal_options(const Settings& settings) {
  const std::string& url = settings.text("server.portal_url");
  return {.url = url.empty() ? std::nullopt : std::optional(http::parse_url(url)),
          .banner = settings.text("server.portal_banner"),
          .alerts_file = settings.text("server.alerts_file")};
}

std::string rules_in(const Settings& settings) {
  std::string rules = CROSSJACK_VERSION;
  for (const SettingInfo& setting : all_settings()) {
    if (const auto section = section_of(setting);
        section != "advice" && section != "energy" && section != "carbon")
      continue;
    rules += fmt::format("\n{} {}", setting.name, settings.text(setting.name));
    for (const Settings::Item& item : settings.items(setting.name))
      for (const auto& [key, value] : item.keys) rules += fmt::format(" {}={}", key, value);
  }
  return rules;
}

Figure keep_timelines_in(const Settings& settings) {
  const Figure days = settings.amount("server.keep_timelines_days");
  if (days && *days < 1)
    throw UsageError("server.keep_timelines_days must be at least 1; leave it out to keep them for ever");
  return product(days, day);
}

// As the server spells a peer's address.
std::vector<std::string> proxies_in(const Settings& settings) {
  std::vector<std::string> proxies;
  for (const std::string& typed : settings.list("server.proxies")) {
    const int family = typed.find(':') == std::string::npos ? AF_INET : AF_INET6;
    in6_addr address{};
    if (::inet_pton(family, typed.c_str(), &address) != 1)
      throw UsageError("server.proxies takes single IP addresses, and '{}' is none", typed.substr(0, 60));
    std::array<char, INET6_ADDRSTRLEN> text{};
    proxies.emplace_back(::inet_ntop(family, &address, text.data(), text.size()));
  }
  return proxies;
}

std::string proxy_secret_in(const Settings& settings) {
  constexpr std::size_t shortest = 16;
  const std::string& path = settings.text("server.proxy_secret_file");
  std::string secret = path.empty() ? "" : read_secret_line(path);
  if (!path.empty() && (secret.size() < shortest || printable(secret) != secret))
    throw Error("{} needs one line of {} or more characters, such as `openssl rand -hex 32` prints", path,
                shortest);
  return secret;
}

ServerOptions server_options(const Settings& settings) {
  // Slurm lets its own user see every job, and its MailProg runs as that.
  std::vector<std::string> admins = settings.list("server.admins");
  for (const Scheduler* scheduler : all_schedulers())
    if (const std::string user = scheduler->own_user(); !user.empty()) admins.push_back(user);
  return {.http = {.listen = http::parse_endpoint(settings.text("server.listen")),
                   .certificate_file = settings.text("server.tls_certificate"),
                   .key_file = settings.text("server.tls_key")},
          .allows_plain_http = settings.is_on("tls.allow_plain_http"),
          .access = {admins, proxies_in(settings), settings.text("server.proxy_header"),
                     proxy_secret_in(settings)},
          .key_file = settings.text("server.key_file"),
          .store = store_in(settings),
          .keep_timelines = keep_timelines_in(settings),
          .clusters = clusters_in(settings, "server.clusters"),
          .poll_interval = settings.number("server.poll_interval"),
          .history = settings.number("server.history_days") * day,
          .write_jobstats = settings.is_on("server.write_jobstats"),
          .redis = RedisAddress::from(settings, "server"),

          .exports = ExportOptions::from(settings, wall_time()),
          .portal = portal_options(settings),
          .sign_in = oidc::Options::from(settings),
          .rules = rules_in(settings)};
}

struct ImportArguments : FileOptions {
  std::vector<std::string> files;
  std::string start;
  std::string end;
  bool names_data = false;  // A directory from the command line may be new.
};

void add_store_options(Command command, Settings::Flags& flags, std::string_view of_directory = "") {
  const auto add = [&](const char* flag, const char* setting, const std::string& help, const char* type) {
    command.setting(flag, type, setting, flags, fmt::format("{} [{}]", help, setting));
  };
  add("--data", "server.data", fmt::format("The server's directory{}", of_directory), "DIR");
  add("--database", "server.database", "Its PostgreSQL database, if it has one", "URL");
}

void add_import_options(Command import, ImportArguments& arguments, Settings::Flags& flags) {
  import.option(
      "FILE,--from", "", arguments.files,
      "Saved output of `sacct -P`, `sacct --json` or `condor_history -json`, gzipped or not; - is the standard input");
  import.option("-S,--starttime", "START", arguments.start,
                "Without a file, ask the scheduler for the jobs that have ended since then");
  import.option("-E,--endtime", "END", arguments.end, "And until then [now]");
  import.option("-M,--cluster", "CLUSTER", arguments.cluster,
                "The cluster to ask about, or that of records that name none [this one]");
  add_store_options(import, flags, "; a database is made if it has none");
  arguments.add_to(import);
}

int import_jobs(const ImportArguments& arguments, const Settings& settings) {
  if (arguments.files.empty() ? arguments.start.empty() : !arguments.start.empty() || !arguments.end.empty())
    throw UsageError("name the files to import, or else give -S to import from sacct");
  arguments.apply_time_zone();
  const StorePlace place = store_in(settings);
  if (!arguments.names_data && !place.may_exist())
    throw Error(
        "there is no database in {}; import on the server's host, or name the directory of a new one with --data",
        place.directory);
  Store store(place, StoreUse::importing);
  Importer importer(store.runs);
  std::vector<SavedFile> files = arguments.saved_files(arguments.files);
  if (!files.empty() && files.front().cluster.empty()) {
    const std::string cluster = local_cluster();
    for (SavedFile& file : files) file.cluster = cluster;
  }
  const int status = files.empty() || importer.import_files(files) ? 0 : 1;
  if (arguments.files.empty()) {
    SchedulerPoller schedulers(store.runs, settings, arguments.checked_cluster());
    importer.import_period(schedulers, arguments.period(arguments.start, arguments.end, wall_time(), 0));
  }
  print(importer.summary());
  return importer.skipped_everything() || importer.has_gap() ? 1 : status;
}

void add_export_options(Command command, ExportArguments& arguments, Settings::Flags& flags) {
  Flag print =
      command
          .option(
              "--print", "gracc|bulk", arguments.format,
              "Send nothing, but print the jobs' records, sent or not, even from before the export was set up")
          .one_of({"gracc", "bulk"});
  command.option("-o,--output", "FILE", arguments.output, "Print into this file").needs(print);
  command
      .option("--again", "refused|all", arguments.again,
              "Also send the jobs that were refused, or all that were ever sent")
      .one_of({"refused", "all"})
      .excludes(print);
  command.option(
      "--from", "FILE", arguments.from,
      "A scheduler's saved output, which is imported first unless it is only printed; one file or several, and - is the standard input");
  add_store_options(command, flags, "; --from makes a database if it has none");
  command.option("-M,--cluster", "CLUSTER", arguments.cluster,
                 "The cluster of records that name none [this one]");
  arguments.add_to(command);
  command.settings("export", flags);
}

void add_token_options(Command token, TokenArguments& arguments) {
  token.option("USER", "", arguments.user, "The user");
  const Flag days =
      token.number("--days", arguments.days, 0, 3650, "How long the new token is good for [30]");
  Flag revoke = token.flag("--revoke", arguments.revoke, "End all the user's tokens and portal sessions");
  revoke.excludes(days);
  token.flag("--list", arguments.list, "List everyone's tokens and sessions").excludes(days).excludes(revoke);
}

int server_main(Command app, const std::function<void()>& parse) {
  Settings::Flags flags;

  app.describe("Stores what the agents measure, joins it with the scheduler's records, and serves reports.");
  app.settings("server", flags);
  app.setting("--allow-plain-http", "BOOL", "tls.allow_plain_http", flags,
              "Take unencrypted requests off loopback [tls.allow_plain_http]");
  std::string address;
  Command setup = app.subcommand(
      "setup", "Make the site key, the server's certificate, and the settings that other hosts need");
  setup
      .option("HOST", "", address,
              "The name by which nodes reach this host, and :PORT if that is not the one in server.listen")
      .required();
  Command pin =
      app.subcommand("pin", "Print the pin of the server's certificate, for tls.server_pins or curl");
  TokenArguments token_arguments;
  Command token = app.subcommand("token", "Make, list or revoke the tokens that stand for users");
  add_token_options(token, token_arguments);
  for (Command command : {setup, pin, token}) command.accept_parents_options();
  ImportArguments import_arguments;
  Command import = app.subcommand("import", "Put past jobs into the database; the server may be running");
  add_import_options(import, import_arguments, flags);
  ExportArguments export_arguments;
  Command exporting =
      app.subcommand("export", "Send ended jobs to OSG's GRACC, or to Elasticsearch or OpenSearch");
  add_export_options(exporting, export_arguments, flags);
  std::string file;
  Command backup = app.subcommand("backup", "Save the whole store in a file; servers may be running");
  Command restoring = app.subcommand("restore", "Fill an empty store from such a file");
  Command migrate =
      app.subcommand("migrate", "Copy a stopped server's SQLite database to an empty PostgreSQL one");
  Command repair = app.subcommand(
      "repair", "Check the store, and drop what is damaged or lost for good; servers may be running");
  for (Command command : {backup, restoring}) command.option("FILE", "", file, "The backup").required();
  for (Command command : {backup, restoring, migrate, repair}) add_store_options(command, flags);
  parse();

  const Settings settings = Settings::load(flags);
  import_arguments.names_data = export_arguments.names_data = flags.contains("server.data");
  if (import.was_given()) return import_jobs(import_arguments, settings);
  if (exporting.was_given()) return export_command(export_arguments, settings);
  if (setup.was_given()) return setup_command(address, settings);
  if (token.was_given()) {
    token_command(token_arguments, settings);
  } else if (pin.was_given()) {
    pin_command(settings);
  } else if (backup.was_given()) {
    backup_command(file, settings);
  } else if (restoring.was_given()) {
    restore_command(file, settings);
  } else if (repair.was_given()) {
    repair_command(settings);
  } else if (migrate.was_given()) {
    migrate_command(settings);
  } else {
    run_server(server_options(settings), settings, Reporter(settings, carbon_archive_in(settings)));
  }
  return 0;
}

}  // namespace
}  // namespace crossjack

int main(int argc, char** argv) {
  return crossjack::run_main(argc, argv, "crossjack-server", crossjack::server_main);
}
