#pragma once

#include <string>
#include <vector>

#include "base/config/settings.h"
#include "model/report.h"

namespace crossjack {

// A site's own notes: each a condition in Lua, and a message with Lua between braces. Safe to share between
// threads, since nothing lasts from one evaluation to the next.
class SiteNotes {
 public:
  // Throws a UsageError that names the line of a faulty note.
  explicit SiteNotes(const std::vector<Settings::Item>& items);

  // A note that fails is logged and left out.
  [[nodiscard]] std::vector<SiteNote> notes_on(const Report& job) const;

 private:
  struct Note {
    std::string where;
    std::string name;
    std::string condition;
    std::vector<std::string> message;  // Plain text and expressions, in turn.
  };

  static Note note_from(const Settings::Item& item);

  std::vector<Note> notes_;
};

}  // namespace crossjack
