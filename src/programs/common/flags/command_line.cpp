#include "programs/common/flags/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "programs/common/flags/help_table.h"
#include "programs/common/flags/rule_settings.h"

namespace crossjack {

Flag Flag::required() { return Flag(option_->required()); }
Flag Flag::needs(Flag other) { return Flag(option_->needs(other.option_)); }
Flag Flag::excludes(Flag other) { return Flag(option_->excludes(other.option_)); }
Flag Flag::split_at_commas() { return Flag(option_->delimiter(',')); }
Flag Flag::one_word_each() { return Flag(option_->allow_extra_args(false)); }
Flag Flag::under_heading(const char* heading) { return Flag(option_->group(heading)); }
bool Flag::was_given() const { return option_->count() > 0; }

Flag Flag::one_of(const std::vector<std::string>& choices) {
  return Flag(option_->check(CLI::IsMember(choices).description("")));
}

Flag Command::flag(Text names, bool& value, Text help) { return Flag(app_->add_flag(names, value, help)); }

Flag Command::flag(Text names, const std::function<void()>& on_flag, Text help) {
  return Flag(app_->add_flag_callback(names, on_flag, help));
}

Flag Command::option(Text names, Text value_name, std::string& value, Text help) {
  return Flag(app_->add_option(names, value, help)->type_name(value_name));
}

Flag Command::option(Text names, Text value_name, std::vector<std::string>& values, Text help) {
  return Flag(app_->add_option(names, values, help)->type_name(value_name));
}

Flag Command::number(Text names, double& value, double lowest, double highest, Text help) {
  return Flag(app_->add_option(names, value, help)->check(CLI::Range(lowest, highest)));
}

void Command::setting(Text names, Text value_name, Text setting, Settings::Flags& flags, Text help) {
  const auto set = [&flags, setting](const std::string& value) { flags[setting] = value; };
  app_->add_option_function<std::string>(names, set, help)->type_name(value_name);
}

void Command::settings(std::string_view section, Settings::Flags& flags) {
  for (const SettingInfo& info : all_settings())
    if (section_of(info) == section)
      setting(
          flag_of(info), std::string(info.value_name), std::string(info.name), flags,
          info.fallback.empty() ? std::string(info.help) : fmt::format("{} [{}]", info.help, info.fallback));
}

void Command::describe(Text description) { app_->description(description); }
Command Command::subcommand(Text name, Text description) {
  return Command(app_->add_subcommand(name, description));
}
void Command::allow_one_subcommand() { app_->require_subcommand(0, 1); }
void Command::accept_parents_options() { app_->fallthrough(); }
bool Command::was_given() const { return app_->parsed(); }
std::string Command::name() const { return app_->get_name(); }
std::string Command::help() const { return app_->help(); }

int run_main(int argc, char** argv, const char* name,
             const std::function<int(Command, const std::function<void()>&)>& body) noexcept {
  try {
    add_rule_settings();
    CLI::App app("", name);
    app.set_version_flag("--version", fmt::format("{} {}", name, CROSSJACK_VERSION));
    if (environment("CROSSJACK_HELP_AS_TABLE"))
      app.formatter_fn([](const CLI::App* command, const std::string& /*name*/, CLI::AppFormatMode /*mode*/) {
        return help_table(*command);
      });
    try {
      return body(Command(&app), [&] { app.parse(argc, argv); });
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
