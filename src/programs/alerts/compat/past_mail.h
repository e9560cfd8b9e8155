#pragma once

#include "programs/alerts/job_loader.h"
#include "programs/alerts/mailer.h"

// Reports on the mail that has been sent.

namespace crossjack::alerts {

// For each user, a character for each of the last days: an X where there was a mail.
Table mail_calendar(const Rule& rule, Mailer& mailer, double days, Timestamp now);

// How users have done since their latest mail that is between a day and four periods old.
Table follow_ups(const std::vector<Entry>& entries, const JobLoader& loader, Mailer& mailer, double days,
                 Timestamp now);

}  // namespace crossjack::alerts
