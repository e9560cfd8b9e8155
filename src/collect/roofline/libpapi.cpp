#include "collect/roofline/libpapi.h"

#include <dlfcn.h>

#include <string>
#include <vector>

#include "base/error.h"

namespace crossjack::roofline {
namespace {

struct PapiRelease {
  int major;
  int minor;
};

// Newest first, with some that are yet to come.
std::vector<PapiRelease> papi_releases() {
  std::vector<PapiRelease> releases;
  for (int major = 7; major >= 5; --major)
    for (int minor = 9; minor >= 0; --minor) releases.push_back({major, minor});
  return releases;
}

// A module has the bare name, and so comes first. A distribution's package has only one with a release in it.
void* open_papi() {
  std::vector<std::string> names{"libpapi.so"};
  for (const auto [major, minor] : papi_releases())
    names.push_back(fmt::format("libpapi.so.{}.{}", major, minor));
  names.emplace_back("libpapi.so.5");
  std::string problem = "libpapi is not installed, and not in LD_LIBRARY_PATH";
  for (const std::string& name : names) {
    if (void* const library = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
    // The loader's message starts with the name as it was given only if it found no such file.
    if (const std::string reason = ::dlerror(); !reason.starts_with(name + ":")) problem = reason;
  }
  throw Error("{}", problem);
}

// PAPI starts only for a caller that names its release, and has no way to ask for that beforehand.
Libpapi start_papi() {
  const Libpapi library;
  for (const auto [major, minor] : papi_releases()) {
    const int version = PAPI_VERSION_NUMBER(major, minor, 0, 0);
    const int result = library.library_init(version);
    if (result == version) return library;
    if (result != PAPI_EINVAL) throw Error("PAPI does not start");
  }
  throw Error("this libpapi is none of releases 5 to 7");
}

}  // namespace

void* papi_function(const char* name) {
  static void* const library = open_papi();
  void* const function = ::dlsym(library, name);
  if (function == nullptr) throw Error("{}", ::dlerror());
  return function;
}

const Libpapi& papi() {
  static const Libpapi started = start_papi();
  return started;
}

}  // namespace crossjack::roofline
