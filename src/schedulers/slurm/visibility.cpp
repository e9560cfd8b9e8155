#include "schedulers/slurm/visibility.h"

#include <unistd.h>

#include <algorithm>

#include "base/os/host.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "schedulers/slurm/roles.h"

namespace crossjack::slurm {
namespace {

std::string sacctmgr_show(std::vector<std::string> arguments, const JobQuery& query) {
  arguments.insert(arguments.begin(), {"sacctmgr", "--parsable2", "--noheader", "show"});
  try {
    return output_of({std::move(arguments), {}, std::min(query.timeout, minute), query.stop});
  } catch (const ProgramMissing&) {
    return "";
  } catch (const Error& error) {
    throw Error("it is unknown whether sacct hides jobs, since {}", error.what());
  }
}

// sacctmgr lists slurm.conf's settings and then slurmdbd's. Only slurmdbd's decide what sacct shows.
std::string_view slurmdbd_setting(std::string_view config, std::string_view name) {
  std::string_view value;
  for (std::string_view line : split(config, '\n'))
    if (trim(take_until(line, '=')) == name) value = trim(line);
  return value;
}

bool is_within(const std::vector<std::string>& asked, const std::vector<std::string>& allowed) {
  return !asked.empty() && std::ranges::all_of(asked, [&](const std::string& name) {
    return std::ranges::count(allowed, name) > 0;
  });
}

}  // namespace

std::string operator_command() {
  return fmt::format("sacctmgr modify user {} set adminlevel=operator", user_name_or_number(::getuid()));
}

std::optional<std::string> hidden_jobs(const JobQuery& query) {
  const uid_t uid = ::getuid();
  if (uid == 0 || is_within(query.users, {std::to_string(uid)})) return std::nullopt;
  const std::string me = user_name_or_number(uid);
  if (is_within(query.users, {me})) return std::nullopt;
  const std::string config = sacctmgr_show({"config"}, query);
  if (slurmdbd_setting(config, "PrivateData").find("jobs") == std::string_view::npos ||
      slurmdbd_setting(config, "SlurmUser").ends_with(fmt::format("({})", uid)))
    return std::nullopt;
  const std::string user =
      sacctmgr_show({"user", "name=" + me, "withcoord", "format=User,AdminLevel,Coordinators"}, query);
  const Role role = parse_roles(user)[me];
  const bool trusts_coordinators = to_lower(slurmdbd_setting(config, "DisableCoordDBD")) != "yes";
  if (role.admin || (trusts_coordinators && is_within(query.accounts, role.accounts))) return std::nullopt;
  return fmt::format(
      "slurmdbd.conf has PrivateData=jobs, so sacct hides other users' jobs from {}; an admin can run `{}`",
      me,
      trim(user).empty() ? fmt::format("sacctmgr add user {} account=root adminlevel=operator", me)
                         : operator_command());
}

void check_cluster_names(const JobQuery& query) {
  std::vector<std::string> names = query.clusters;
  std::erase(names, "all");
  if (names.empty()) return;
  const std::string listed = sacctmgr_show({"cluster", "format=Cluster"}, query);
  std::vector<std::string> known;
  for (const std::string_view line : split(listed, '\n'))
    if (!line.empty() && line.find('|') == std::string_view::npos) known.emplace_back(line);
  for (const std::string& name : names)
    if (!known.empty() && std::ranges::count(known, to_lower(name)) == 0)
      throw UsageError("Slurm's accounting has no cluster '{}'; `sacctmgr show cluster` lists {}", name,
                       join(known, ", "));
}

}  // namespace crossjack::slurm
