#pragma once

#include "base/config/settings.h"
#include "programs/common/file_options.h"

namespace crossjack {

struct ExportArguments : FileOptions {
  std::vector<std::string> from;
  bool names_data = false;  // A directory from the command line may be new.
  std::string format;       // To print in, in place of sending.
  std::string output;
  std::string again;
};

int export_command(const ExportArguments& arguments, const Settings& settings);

}  // namespace crossjack
