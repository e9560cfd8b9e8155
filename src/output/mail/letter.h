#pragma once

#include <set>
#include <string>

#include "analysis/alerts/rows.h"

// Templates to the bodies of mails.

namespace crossjack::views {

// The same words as text and as HTML, in lines of fixed width.
struct MailBody {
  std::string text;
  std::string html;

  void add_text(std::string_view lines);
  void add(const MailBody& other);
  [[nodiscard]] std::string page() const;
};

// The letter's own, and TABLE, FIX, JOBID, JOBSTATS, CROSSJACK and SCANCEL.
alerts::Placeholders placeholders_of(const alerts::Letter& letter);

// Puts in each <NAME> once, so a value stays text whatever it holds. A template may use a few plain HTML
// tags. Names that have no value stay as they are, and are added to `unknown`.
MailBody filled(std::string_view form, const alerts::Placeholders& values, std::set<std::string>& unknown);

}  // namespace crossjack::views
