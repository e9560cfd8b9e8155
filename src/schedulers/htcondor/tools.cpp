#include "schedulers/htcondor/tools.h"

#include "base/os/subprocess.h"
#include "base/text.h"
#include "schedulers/htcondor/flat_json.h"

namespace crossjack::condor {
namespace {

std::string value_from(std::vector<std::string> command) {
  try {
    const std::string value(trim(output_of({std::move(command), {}, 10})));
    return value.starts_with("Not defined") ? "" : value;
  } catch (const Error&) {
    return "";  // It is not set.
  }
}

}  // namespace

std::string config_value(const char* name) { return value_from({"condor_config_val", name}); }

void Tools::learn_local_schedd() {
  std::call_once(asked_, [&] {
    local_name_ = config_value("SCHEDD_HOST");
    has_schedd_host_ = !local_name_.empty();
    if (local_name_.empty()) {
      local_name_ = config_value("SCHEDD_NAME");
      if (!local_name_.empty() && local_name_.find('@') == std::string::npos) local_name_ += '@';
      if (local_name_.empty() || local_name_.ends_with('@')) local_name_ += config_value("FULL_HOSTNAME");
    }
    local_name_ = to_lower(local_name_);
  });
}

std::string Tools::name() {
  if (!name_.empty()) return name_;
  learn_local_schedd();
  return local_name_;
}

bool Tools::is_remote() {
  learn_local_schedd();
  return has_schedd_host_ || name() != local_name_;
}

std::string Tools::setting(const char* name) {
  return is_remote() ? value_from({"condor_config_val", "-name", this->name(), "-schedd", name})
                     : config_value(name);
}

// Unnamed, the local schedd needs no collector.
std::vector<std::string> Tools::command(const char* program) {
  learn_local_schedd();
  if (name() == local_name_) return {program};
  return {program, "-name", name_};
}

void Tools::each_ad(const char* program, const std::vector<std::string>& options,
                    const std::string& attributes, const JobQuery& query, const OnAd& on_ad,
                    const OnSkipped& on_skipped) {
  auto arguments = command(program);
  arguments.insert(arguments.end(), options.begin(), options.end());
  // Since HTCondor 23.0.12 and 23.8 this replaces HISTORY_HELPER_MAX_HISTORY, at which a schedd stops without
  // a word.
  if (is_remote() && arguments.front() == "condor_history")
    arguments.insert(arguments.end(), {"-scanlimit", "2000000000"});
  // In the long form, a newline in a string could pass for another attribute.
  arguments.insert(arguments.end(), {"-json", "-attributes", attributes});
  FlatJson flat;
  AdReader reader(
      fmt::format("{}'s output", program), [&](const ClassAd& ad, std::size_t /*line*/) { on_ad(ad); },
      [&](std::size_t /*line*/, std::string_view why) { on_skipped(why); });
  run_program({arguments, {}, query.timeout, query.stop}, [&](std::string_view text) {
    reader.feed(flat.pass(text));
    if (flat.take_warning()) on_skipped("it is damaged in the history file");
  });
  reader.finish();
}

}  // namespace crossjack::condor
