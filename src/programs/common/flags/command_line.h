#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/config/settings.h"

// The programs' options. This hides CLI11, which takes ten seconds to compile in each file that includes it.

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace crossjack {

// An option or a positional argument that a Command has been given.
class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  Flag required();
  Flag needs(Flag other);
  Flag excludes(Flag other);
  Flag one_of(const std::vector<std::string>& choices);
  Flag split_at_commas();
  Flag one_word_each();  // A list otherwise takes all the words up to the next option.
  Flag under_heading(const char* heading);

  [[nodiscard]] bool was_given() const;

 private:
  CLI::Option* option_;
};

// A program or one of its subcommands. `names` is like "-u,--user", or a bare word for a positional argument.
// `value_name` stands for the value in the help.
class Command {
 public:
  using Text = const std::string&;

  explicit Command(CLI::App* app) : app_(app) {}

  Flag flag(Text names, bool& value, Text help);
  Flag flag(Text names, const std::function<void()>& on_flag, Text help);
  Flag option(Text names, Text value_name, std::string& value, Text help);
  Flag option(Text names, Text value_name, std::vector<std::string>& values, Text help);
  Flag number(Text names, double& value, double lowest, double highest, Text help);
  // An option that overrides the setting.
  void setting(Text names, Text value_name, Text setting, Settings::Flags& flags, Text help);
  // Such an option for each setting in the section.
  void settings(std::string_view section, Settings::Flags& flags);

  void describe(Text description);
  Command subcommand(Text name, Text description);
  void allow_one_subcommand();
  void accept_parents_options();

  [[nodiscard]] bool was_given() const;
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string help() const;

 private:
  CLI::App* app_;
};

// `body` defines the options, calls `parse`, and does the work. What it throws becomes a message and an exit
// status: 1 for a failure, 2 for bad usage.
int run_main(int argc, char** argv, const char* name,
             const std::function<int(Command app, const std::function<void()>& parse)>& body) noexcept;

}  // namespace crossjack
