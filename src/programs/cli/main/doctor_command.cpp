#include <unistd.h>

#include <algorithm>

#include "base/os/terminal.h"
#include "output/text/doctor_view.h"
#include "programs/cli/doctor/doctor.h"
#include "programs/cli/main/commands.h"

namespace crossjack {

int doctor_command(const DoctorArguments& arguments, const Settings::Flags& flags) {
  const auto checks = doctor::check_all(arguments.root, flags);
  print(arguments.json ? views::checks_json(checks)
                       : views::checks_text(checks, wants_colour(STDOUT_FILENO)));
  return std::ranges::count(checks, Check::Status::broken, &Check::status) > 0 ? 1 : 0;
}

}  // namespace crossjack
