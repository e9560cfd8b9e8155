#pragma once

#include "analysis/report/energy.h"
#include "collect/slot/slot_ad.h"
#include "collect/slot/starter.h"
#include "programs/wrap/class_ad.h"

namespace crossjack::chirp {

// On what a job has used so far, or in all if the usage has ended.
Report report_slot(const SlotJob& slot, NodeUsage usage, const Tariff& tariff, Seconds suspended = 0);

// Throws an Error.
void send_update(const ChirpAddress& address, const std::vector<views::AdAttribute>& attributes,
                 bool is_last);

// Both of those.
void publish(const ChirpAddress& address, const SlotJob& slot, NodeUsage usage, const Tariff& tariff);

}  // namespace crossjack::chirp
