#pragma once

#include "programs/alerts/notice_book.h"

namespace crossjack::alerts {

enum class CancelOutcome {
  cancelled,
  not_cancelled,
  still_running,  // A command that is under way may yet cancel it.
};

// Asks the scheduler what came of an attempt to cancel. Throws an Error if that cannot be told yet.
CancelOutcome outcome_of(const OwedNotice& attempt);

// Adds a line to decisions.log. Throws an Error.
void log_decision(const MailLog& log, const Run& run, std::string_view action, std::string_view reason);

}  // namespace crossjack::alerts
