#include "collect/command/process_title.h"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <cstdint>

#include "base/os/dir.h"
#include "base/text.h"

namespace crossjack {

void set_process_title(const char* name, std::string_view details) {
  constexpr int fields_before_arg_end = 47;  // In /proc/self/stat, counted from the name's closing bracket.
  std::string_view fields = Dir("/proc/self").read("stat").value_or("");
  fields.remove_prefix(std::min(fields.rfind(')'), fields.size()));
  for (int field = 0; field < fields_before_arg_end; ++field) take_until(fields, ' ');
  const std::uintptr_t end = to_number<std::uintptr_t>(take_until(fields, ' ')).value_or(0);

  ::prctl(PR_SET_NAME, name);
  ::prctl(PR_SET_DUMPABLE, 0);
  const auto start = reinterpret_cast<std::uintptr_t>(program_invocation_name);  // It is argv[0].
  if (end <= start) return;
  std::string title = fmt::format("{}: {}", name, details);
  title.resize(end - start - 1);
  title.copy(program_invocation_name, title.size());
}

}  // namespace crossjack
