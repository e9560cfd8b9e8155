#pragma once

#include "analysis/report/energy.h"
#include "programs/wrap/report_attributes.h"
#include "schedulers/htcondor/node/slot_ad.h"
#include "schedulers/htcondor/node/starter.h"

namespace crossjack::chirp {

// On what a job has used so far, or in all if the usage has ended.
Report report_slot(const SlotJob& slot, NodeUsage usage, const Tariff& tariff, Seconds suspended = 0);

// Throws an Error.
void send_update(const ChirpAddress& address, const std::vector<AdAttribute>& attributes, bool is_last);

// What the agent publishes for a job that has no wrapper.
std::vector<AdAttribute> slot_attributes(const SlotJob& slot, NodeUsage usage, const Tariff& tariff);

}  // namespace crossjack::chirp
