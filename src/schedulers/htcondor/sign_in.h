#pragma once

#include <memory>
#include <vector>

#include "schedulers/sign_in.h"

// A user fetches a brief IDTOKEN from the local schedd, and the server has a schedd that it follows verify
// it.

namespace crossjack::condor {

// It keeps a token for half of its life. Not for several threads.
CredentialMaker credential_maker();

// An empty name is this machine's schedd.
std::unique_ptr<CredentialChecker> credential_checker(const std::vector<std::string>& schedds);

}  // namespace crossjack::condor
