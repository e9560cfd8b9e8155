#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <functional>

#include "base/config/settings.h"
#include "base/error.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "base/os/terminal.h"
#include "programs/common/help_table.h"
#include "programs/common/rule_settings.h"

// What the programs' main functions share.

namespace crossjack {

// Makes a flag of each setting in the section.
inline void add_setting_flags(CLI::App& app, std::string_view section, Settings::Flags& flags) {
  for (const SettingInfo& setting : all_settings()) {
    if (section_of(setting) != section) continue;
    const std::string help = setting.fallback.empty()
                                 ? std::string(setting.help)
                                 : fmt::format("{} [{}]", setting.help, setting.fallback);
    app.add_option_function<std::string>(
           flag_of(setting),
           [&flags, &setting](const std::string& value) { flags[std::string(setting.name)] = value; }, help)
        ->type_name(std::string(setting.value_name));
  }
}

// `body` defines the options, calls its second argument to parse them, and does the work. What it throws
// becomes a message and an exit status: 1 for a failure, 2 for bad usage.
inline int run_main(int argc, char** argv, const char* name,
                    const std::function<int(CLI::App&, const std::function<void()>&)>& body) noexcept {
  try {
    add_rule_settings();
    CLI::App app("", name);
    app.set_version_flag("--version", fmt::format("{} {}", name, CROSSJACK_VERSION));
    if (environment("CROSSJACK_HELP_AS_TABLE"))
      app.formatter_fn([](const CLI::App* command, const std::string& /*name*/, CLI::AppFormatMode /*mode*/) {
        return help_table(*command);
      });
    try {
      return body(app, [&] { app.parse(argc, argv); });
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app.exit(error);
      throw UsageError("{}; see `{} --help`", error.what(), name);
    }
  } catch (const UsageError& error) {
    log_line(error.what());
    return 2;
  } catch (const std::exception& error) {
    log_line(error.what());
    return 1;
  }
}

}  // namespace crossjack
