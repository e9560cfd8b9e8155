#pragma once

#include "programs/alerts/notice_book.h"

namespace crossjack::alerts {

// Sends each stored notice of a confirmed cancellation to each address that lacks it, and forgets those that
// all have. Each failure is reported to the mailer, and costs only its own notice at its own address.
// The caller holds the lock of the cancel pass.
void send_owed_notices(const NoticeBook& book, Mailer& mailer);

}  // namespace crossjack::alerts
