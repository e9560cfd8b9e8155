#pragma once

#include <memory>

#include "schedulers/sign_in.h"
#include "schedulers/slurm/node/conf.h"

// With AuthType=auth/slurm, Slurm's local daemon signs a credential for each request, as munged would.

namespace crossjack::slurm {

SignInSetup sign_in_setup(const Conf& conf);

std::unique_ptr<CredentialChecker> credential_checker(const std::string& cluster);

}  // namespace crossjack::slurm
