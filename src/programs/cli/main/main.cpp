#include "programs/cli/main/commands.h"
#include "programs/cli/main/from_files.h"
#include "programs/common/command_line.h"

namespace crossjack {
namespace {

// The measured command's own flags must not be taken for ours, so it is cut off before parsing: at "--",
// or else at the first word that is no option of `run` nor its value.
std::vector<std::string> cut_off_command(int& argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != "run") return {};
  int end = 2;
  for (; end < argc && argv[end][0] == '-' && std::string_view(argv[end]) != "--"; ++end) {
    const std::string_view option = argv[end];
    if (option.starts_with("--") && option != "--help" && option.find('=') == std::string_view::npos &&
        end + 1 < argc && std::string_view(argv[end + 1]) != "--")
      ++end;
  }
  const int first = end < argc && std::string_view(argv[end]) == "--" ? end + 1 : end;
  return {argv + first, argv + std::exchange(argc, end)};
}

void add_run_options(CLI::App& run, RunArguments& arguments) {
  run.add_option("--cpus", arguments.cpus, "Judge it as if it had asked for this many CPUs")->type_name("N");
  run.add_option("--mem", arguments.memory, "Judge it as if it had asked for this much memory, such as 4G")
      ->type_name("SIZE");
  run.add_option("--interval", arguments.interval, "Time between samples, after the first moments [1]")
      ->type_name("SECONDS");
  run.add_option("--json", arguments.json_path, "Also write the report to this file as JSON")
      ->type_name("FILE");
  run.add_option("--html", arguments.html_path, "Also write the report to this file as a page")
      ->type_name("FILE");
}

void add_source_options(CLI::App& command, SourceArguments& source, Settings::Flags& flags,
                        const char* cluster_names = "-M,--cluster") {
  command.add_option(cluster_names, source.cluster, "The jobs' cluster or schedd [this one]")
      ->type_name("CLUSTER");
  command
      .add_option(
          "--from", source.from,
          "Read saved output of `sacct -P`, `sacct --json`, or `condor_history` with -json or -long; one file or several, and - is the standard input")
      ->type_name("FILE")
      ->allow_extra_args(false);
  source.add_to(command);
  add_setting_flags(command, "client", flags);
}

void add_list(CLI::App& command, const char* names, std::vector<std::string>& values, const char* help,
              const char* type) {
  command.add_option(names, values, help)->type_name(type)->delimiter(',')->allow_extra_args(false);
}

void add_scope_options(CLI::App& command, ScopeArguments& scope, std::string_view usual_start) {
  add_list(command, "-u,--user", scope.users, "Whose jobs [yours, or all in a file]", "USER");
  command
      .add_option("-S,--starttime", scope.start,
                  fmt::format("Such as 2025-03-31, 2025-03-31T14:00 or now-3days [{}]", usual_start))
      ->type_name("START");
  command.add_option("-E,--endtime", scope.end, "The same [now]")->type_name("END");
}

void add_job_options(CLI::App& job, JobArguments& arguments) {
  job.add_option("ID", arguments.ids,
                 "Such as 47, 40_7, 42+1 or 12.0 [the job that this runs in, or your latest]")
      ->type_name("")
      ->delimiter(',');
  job.add_flag("--json", arguments.json, "Print JSON: an object, or an array for several ids");
  job.add_option("--html", arguments.html_path, "Also write the report to this file as a page")
      ->type_name("FILE");
  job.add_flag("--all", arguments.all, "List every node, step, part and finding, however many");
}

void add_jobs_options(CLI::App& jobs, JobsArguments& arguments) {
  jobs.add_option("ID", arguments.ids, "Only these jobs or arrays")->type_name("")->delimiter(',');
  add_scope_options(jobs, arguments.scope, "a week before END");
  jobs.add_flag("-a,--allusers", arguments.all_users, "Everyone's jobs that you may see");
  add_list(jobs, "-A,--account", arguments.accounts, "The jobs of this account", "ACCOUNT");
  add_list(jobs, "-r,--partition", arguments.partitions, "Only those in this partition", "NAME");
  add_list(jobs, "-s,--state", arguments.states, "Only those in this state", "STATE");
  add_list(jobs, "--name", arguments.names, "Only those of this name", "NAME");
  jobs.add_option("--sort", arguments.sort, "By a column; --sort=-idle has the largest first [oldest first]")
      ->type_name("KEY");
  jobs.add_option("-n,--limit", arguments.limit,
                  "List only the newest, or the first by --sort; totals are of all")
      ->type_name("N");
  jobs.add_option("--by", arguments.by, "Add up by user, account, partition, job-cluster or dag")
      ->type_name("KEY");
  CLI::Option* json = jobs.add_flag("--json", arguments.json, "Print a JSON array");
  jobs.add_flag("--csv", arguments.csv, "Print CSV")->excludes(json);
}

void add_advise_options(CLI::App& advise, AdviseArguments& arguments) {
  advise
      .add_option(
          "SCRIPT_OR_ID", arguments.subject,
          "A batch script or submit file, an array or job cluster, or a job that stands for all of its name")
      ->type_name("")
      ->required();
  add_scope_options(advise, arguments.scope, "90 days before END");
  advise.add_flag("--json", arguments.json, "Print JSON");
}

void add_top_options(CLI::App& top, TopArguments& arguments, Settings::Flags& flags) {
  top.add_option("ID", arguments.id, "A job, to see its nodes and processes [a list of jobs]")->type_name("");
  top.add_option("-M,--cluster", arguments.cluster, "The jobs' cluster [this one]")->type_name("CLUSTER");
  top.add_option("-u,--user", arguments.user, "Only this user's jobs")->type_name("USER");
  top.add_flag("-a,--allusers", arguments.all_users,
               "From Redis, everyone's jobs; a server shows all that you may see");
  top.add_option("--by", arguments.by, "Add up by job, user or node [job]")->type_name("KEY");
  top.add_flag("--pids", arguments.pids, "List all of the job's processes");
  top.add_option("--interval", arguments.interval, "Time between refreshes [2]")->type_name("SECONDS");
  top.add_flag("--once", arguments.once, "Print the view once");
  top.add_flag("--json", arguments.json, "Print it once, as JSON");
  add_setting_flags(top, "client", flags);
}

void add_web_options(CLI::App& web, WebArguments& arguments, Settings::Flags& flags) {
  web.add_option("ID", arguments.id, "A job to open [the list of your jobs]")->type_name("");
  web.add_option("-M,--cluster", arguments.cluster, "The job's cluster [any]")->type_name("CLUSTER");
  add_setting_flags(web, "client", flags);
}

void add_doctor_options(CLI::App& doctor, DoctorArguments& arguments, Settings::Flags& flags) {
  doctor.add_option("--root", arguments.root, "Read DIR/sys and DIR/proc [/]")->type_name("DIR");
  doctor.add_flag("--json", arguments.json, "Print JSON");
  add_setting_flags(doctor, "client", flags);
}

void add_jobstats_options(CLI::App& jobstats, JobstatsArguments& arguments, Settings::Flags& flags) {
  jobstats.add_option("ID", arguments.ids, "The jobs")->type_name("")->required();
  jobstats.add_flag("-j,--json", arguments.json, "Print each job's summary as JSON");
  jobstats.add_flag("-b,--base64", arguments.base64, "Print it as it is stored after \"JS1:\"");
  jobstats.add_flag("-f,--force", arguments.force, "Prefer the agents' figures to a stored summary");
  jobstats.add_flag("-n,--no-color", arguments.no_colour, "Use no colour");
  jobstats.add_flag("-B,--batch-script", arguments.batch_script,
                    "Also show the script, if Slurm has stored it");
  jobstats.add_flag("-d,--debug", arguments.debug, "Say on stderr where the figures are from");
  jobstats.add_flag("-S,--syslog", arguments.syslog, "Say that, and any error, in the system's log");
  add_source_options(jobstats, arguments.source, flags, "-c,--cluster");
}

void add_mail_options(CLI::App& mail, MailArguments& arguments) {
  mail.add_option("-s", arguments.subject, "Slurm's subject, which names the job")
      ->type_name("SUBJECT")
      ->required();
  mail.add_option("RECIPIENT", arguments.recipients, "Addresses or user names")->type_name("")->required();
  mail.add_flag("--foreground", arguments.foreground, "Wait until the mail is sent, and show any error");
}

constexpr const char* jobstats_help = "Report on jobs with Jobstats' flags, JSON and exit codes";
constexpr const char* mail_help = "Slurm's MailProg: mail a job's report when it ends";

int jobstats_main(CLI::App& app, const std::function<void()>& parse) {
  JobstatsArguments arguments;
  Settings::Flags flags;
  add_jobstats_options(*app.description(jobstats_help), arguments, flags);
  parse();
  return jobstats_command(arguments, Settings::load(flags));
}

int mail_main(CLI::App& app, const std::function<void()>& parse) {
  MailArguments arguments;
  add_mail_options(*app.description(mail_help), arguments);
  parse();
  return mail_command(arguments);
}

int cli_main(CLI::App& app, const std::function<void()>& parse, RunArguments run_arguments,
             const std::vector<std::string>& words) {
  if (!words.empty() && words.front() == "import") import_command({words.begin() + 1, words.end()});
  if (!words.empty() && words.front() == "export") export_command({words.begin() + 1, words.end()});
  if (!words.empty() && words.front() == "alerts") alerts_command({words.begin() + 1, words.end()});
  if (!words.empty() && words.front() == "roofline") roofline_command({words.begin() + 1, words.end()});
  app.description("Tells what a job really used, and what to change.");
  app.require_subcommand(0, 1);
  Settings::Flags flags;
  JobArguments job_arguments;
  JobsArguments jobs_arguments;
  AdviseArguments advise_arguments;
  TopArguments top_arguments;
  WebArguments web_arguments;
  DoctorArguments doctor_arguments;

  CLI::App* run =
      app.add_subcommand("run", "Measure a command on this machine: crossjack run [OPTIONS] -- CMD...");
  add_run_options(*run, run_arguments);
  CLI::App* job = app.add_subcommand("job", "Report on a Slurm or HTCondor job, running or finished");
  add_job_options(*job, job_arguments);
  add_source_options(*job, job_arguments.source, flags);
  CLI::App* jobs = app.add_subcommand("jobs", "List jobs, with totals and the largest waste");
  add_jobs_options(*jobs, jobs_arguments);
  add_source_options(*jobs, jobs_arguments.scope.source, flags);
  CLI::App* advise =
      app.add_subcommand("advise", "Size a script from its past runs, or an array from its tasks");
  add_advise_options(*advise, advise_arguments);
  add_source_options(*advise, advise_arguments.scope.source, flags);
  CLI::App* top = app.add_subcommand("top", "Show what running jobs are using, on every node");
  add_top_options(*top, top_arguments, flags);
  CLI::App* web = app.add_subcommand("web", "Print a link that signs you in to the portal");
  add_web_options(*web, web_arguments, flags);
  CLI::App* doctor = app.add_subcommand("doctor", "Check the installation, and say what to change");
  add_doctor_options(*doctor, doctor_arguments, flags);
  app.add_subcommand("alerts", "Report where clusters are under-used, and mail the users concerned");
  app.add_subcommand("roofline", "Show whether a command is limited by compute or by memory");
  app.add_subcommand("import", "Put past jobs into the server's database");
  app.add_subcommand("export", "Send ended jobs to OSG's GRACC, or to Elasticsearch or OpenSearch");
  parse();

  if (run->parsed()) return run_command(run_arguments);
  if (job->parsed()) return job_command(job_arguments, Settings::load(flags));
  if (jobs->parsed()) return jobs_command(jobs_arguments, Settings::load(flags));
  if (advise->parsed()) return advise_command(advise_arguments, Settings::load(flags));
  if (top->parsed()) return top_command(top_arguments, Settings::load(flags));
  if (web->parsed()) return web_command(web_arguments, Settings::load(flags));
  if (doctor->parsed()) return doctor_command(doctor_arguments, flags);
  std::fputs(app.help().c_str(), stderr);
  return 2;
}

}  // namespace
}  // namespace crossjack

int main(int argc, char** argv) {
  using namespace crossjack;
  const std::string_view name = program_invocation_short_name;
  std::vector<std::string> words(argv, argv + argc);
  std::vector<char*> pointers;
  if (argc > 1 && (name == "jobstats" || words[1].starts_with("job") || words[1] == "advise")) {
    words = with_from_before_each_file(std::move(words));
    for (std::string& word : words) pointers.push_back(word.data());
    argc = static_cast<int>(pointers.size());
    argv = pointers.data();
  }
  if (name == "jobstats") return run_main(argc, argv, "jobstats", jobstats_main);
  if (name == "crossjack-mail") return run_main(argc, argv, "crossjack-mail", mail_main);
  const RunArguments run_arguments{.command = cut_off_command(argc, argv)};
  return run_main(argc, argv, "crossjack", [&](CLI::App& app, const auto& parse) {
    return cli_main(app, parse, run_arguments, {argv + std::min(argc, 1), argv + argc});
  });
}
