#include "programs/alerts/compat/external_db.h"

#include "base/calendar_time.h"
#include "base/error.h"
#include "base/os/log.h"
#include "base/os/subprocess.h"
#include "base/text.h"

namespace crossjack::alerts {
namespace {

// Prints the settings as an option file of mysql's, or nothing if the database is turned off.
constexpr const char* settings_to_options = R"(
import json, runpy, sys
settings = runpy.run_path(sys.argv[1] + "/config.py").get("EXTERNAL_DB_CONFIG", {})
if settings.get("enabled"):
    print("[client]")
    names = ["database"]
    if settings.get("config_file"):
        print("!include", settings["config_file"])
    else:
        names += ["host", "port", "user", "password"]
        print("protocol=tcp\ndatabase=jobstats")
    print("[client]")
    for name in names:
        if name in settings:
            print(name, json.dumps(str(settings[name]), ensure_ascii=False), sep="=")
)";

}  // namespace

std::unordered_map<std::string, std::string> external_summaries(const std::string& jobstats_folder,
                                                                Timestamp since) {
  std::unordered_map<std::string, std::string> summaries;
  const std::string options = output_of({{"python3", "-B", "-c", settings_to_options, jobstats_folder}});
  if (options.empty()) {
    log("use-external-db has no effect, since EXTERNAL_DB_CONFIG is not enabled in {}/config.py",
        jobstats_folder);
    return summaries;
  }
  const std::string query = fmt::format(
      "--execute=SELECT CONCAT(LOWER(cluster), ' ', jobid), admin_comment FROM job_summary WHERE created_at "
      ">= '{:%Y-%m-%d %H:%M:%S}'",
      local_calendar(since));
  // The password stays off the command line.
  const std::string answer = output_of({.arguments = {"mysql", "--defaults-file=/dev/stdin", "--batch",
                                                      "--quick", "--skip-column-names", query},
                                        .timeout = hour,
                                        .input = options});
  for (std::string_view rest = answer; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    const std::string key(take_until(line, '\t'));
    summaries[key] = line;
  }
  return summaries;
}

}  // namespace crossjack::alerts
