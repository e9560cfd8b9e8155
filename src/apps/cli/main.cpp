#include "command_line.h"
#include "commands.h"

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

int cli_main(CLI::App& app, const std::function<void()>& parse, RunArguments run_arguments) {
  app.description("Tells what a job really used, and what to change.");
  app.require_subcommand(0, 1);

  CLI::App* run =
      app.add_subcommand("run", "Measure a command on this machine: crossjack run [OPTIONS] -- CMD...");
  run->add_option("--cpus", run_arguments.cpus, "Judge it as if it had asked for this many CPUs")
      ->type_name("N");
  run->add_option("--mem", run_arguments.memory,
                  "Judge it as if it had asked for this much memory, such as 4G")
      ->type_name("SIZE");
  run->add_option("--interval", run_arguments.interval, "Time between samples, after the first moments [1]")
      ->type_name("SECONDS");
  run->add_option("--json", run_arguments.json_path, "Also write the report to this file as JSON")
      ->type_name("FILE");

  JobArguments job_arguments;
  Settings::Flags flags;
  CLI::App* job = app.add_subcommand("job", "Report on a Slurm job, running or finished");
  job->add_option("ID", job_arguments.ids, "Such as 47, 40_7 or 42+1 [your latest job]")
      ->type_name("")
      ->delimiter(',');
  job->add_option("-M,--cluster", job_arguments.cluster, "The job's cluster [this one]")
      ->type_name("CLUSTER");
  job->add_flag("--json", job_arguments.json, "Print JSON: an object, or an array for several ids");
  job->add_flag("--all", job_arguments.all, "List every node, step and part, however many");
  add_setting_flags(*job, "client", flags);
  parse();

  if (run->parsed()) return run_command(run_arguments);
  if (job->parsed()) return job_command(job_arguments, Settings::load(flags));
  std::fputs(app.help().c_str(), stderr);
  return 2;
}

}  // namespace
}  // namespace crossjack

int main(int argc, char** argv) {
  using namespace crossjack;
  const RunArguments run_arguments{.command = cut_off_command(argc, argv)};
  return run_main(argc, argv, "crossjack",
                  [&](CLI::App& app, const auto& parse) { return cli_main(app, parse, run_arguments); });
}
