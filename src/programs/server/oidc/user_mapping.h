#pragma once

#include <map>

#include "programs/server/oidc/document.h"
#include "programs/server/oidc/options.h"
#include "store/sql/owner.h"

namespace crossjack::oidc {

// Users by the claim's value, from lines of "VALUE USER". Throws an Error that names a faulty line.
std::map<std::string, std::string> read_user_map(const std::string& path);

// The user whom verified claims name. Names are compared byte by byte. Throws a Refusal if there is none.
Owner user_for(const Document& claims, const UserRules& rules);

}  // namespace crossjack::oidc
