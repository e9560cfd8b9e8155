#include "store/sql/libpq.h"

#include <dlfcn.h>

#include "base/error.h"

namespace crossjack::sql {

void* libpq_function(const char* name) {
  void* const library = ::dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL);
  void* const function = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (function == nullptr)
    throw Error("server.database needs PostgreSQL's client library ({}); install libpq5 or libpq",
                ::dlerror());
  return function;
}

const Libpq& pq() {
  static const Libpq loaded;
  return loaded;
}

}  // namespace crossjack::sql
