#include "model/dialect.h"

#include "base/error.h"

namespace crossjack {
namespace {

std::vector<const Dialect*>& known_dialects() {
  static std::vector<const Dialect*> dialects;
  return dialects;
}

}  // namespace

void add_dialect(const Dialect& dialect) { known_dialects().push_back(&dialect); }

const Dialect& dialect_named(std::string_view name) {
  for (const Dialect* dialect : known_dialects())
    if (dialect->name == name) return *dialect;
  if (name.empty()) return no_scheduler;
  throw Error("its scheduler is '{}', which needs a later release of Crossjack", name.substr(0, 40));
}

}  // namespace crossjack
