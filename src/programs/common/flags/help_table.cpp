#include "programs/common/flags/help_table.h"

#include <fmt/core.h>

#include "base/config/settings.h"
#include "base/text.h"

namespace crossjack {

std::string help_table(const CLI::App& app) {
  std::string table = fmt::format("about\t{}\n", app.get_description());
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_positional())
      table += fmt::format("argument\t{}\t{}\t{}\t{}\n", option->get_name(/*positional=*/true),
                           option->get_required(), option->get_items_expected_max() > 1,
                           option->get_description());
    if (!option->nonpositional()) continue;
    std::vector<std::string> flags;
    for (const std::string& name : option->get_snames()) flags.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
    const std::string value =
        option->get_positional() ? option->get_name(/*positional=*/true) : option->get_type_name();
    table += fmt::format("option\t{}\t{}\t{}\t{}\n", join(flags, ","),
                         option->get_items_expected_max() > 0 ? value : "", option->get_group(),
                         option->get_description());
  }
  for (const CLI::App* command : app.get_subcommands(nullptr))
    table += fmt::format("command\t{}\t{}\n", command->get_name(), command->get_description());
  for (const SettingInfo& setting : all_settings())
    table += fmt::format("setting\t{}\t{}\t{}\t{}\t{}\n", setting.name, setting.value_name, setting.fallback,
                         setting.variable != nullptr ? setting.variable : "", setting.help);
  return table;
}

}  // namespace crossjack
