#include "programs/common/site/site_notes.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/log.h"
#include "base/text.h"
#include "output/json/report_json.h"
#include "programs/common/site/sandbox.h"

namespace crossjack {
namespace {

constexpr std::size_t longest_message = 2000;

// "{{" and "}}" are plain braces.
std::vector<std::string> split_message(std::string_view text) {
  std::vector<std::string> pieces{""};
  while (!text.empty()) {
    const bool doubled = text.starts_with("{{") || text.starts_with("}}");
    if (doubled || text.front() != '{') {
      pieces.back() += text.front() == '\n' ? ' ' : text.front();
      text.remove_prefix(doubled ? 2 : 1);
      continue;
    }
    if (text.find('}') == std::string_view::npos) throw Error("its message has a {{ without a }}");
    pieces.emplace_back(take_until(text, '}').substr(1));
    pieces.emplace_back();
  }
  return pieces;
}

}  // namespace

SiteNotes::Note SiteNotes::note_from(const Settings::Item& item) {
  const auto& keys = item.keys;
  for (const auto& [key, value] : keys)
    if (key != "name" && key != "when" && key != "message")
      throw Error("it has '{}', and takes only name, when and message", key);
  if (!keys.contains("when") || !keys.contains("message"))
    throw Error("it needs both a `when` and a `message`");
  Note note{item.where, keys.contains("name") ? keys.at("name") : "site", keys.at("when"),
            split_message(trim(keys.at("message")))};
  // An empty report has every name, so this finds most misspellings as well as bad syntax.
  const auto blank = views::report_tree({});
  sandbox::check(note.condition, blank);
  for (std::size_t i = 1; i < note.message.size(); i += 2) sandbox::check(note.message[i], blank);
  return note;
}

SiteNotes::SiteNotes(const std::vector<Settings::Item>& items) {
  // Each may take 50 ms. They are counted first, since checking one runs it.
  constexpr std::ptrdiff_t most_expressions = 1000;
  std::ptrdiff_t expressions = 0;
  for (const Settings::Item& item : items)
    if ((expressions += 1 + (item.keys.contains("message") ? std::ranges::count(item.keys.at("message"), '{')
                                                           : 0)) > most_expressions)
      throw UsageError("{}: the notes have more than {} expressions in all", item.where, most_expressions);
  for (const Settings::Item& item : items) {
    try {
      notes_.push_back(note_from(item));
    } catch (const Error& error) {
      throw UsageError("{}: this note is faulty: {}", item.where, error.what());
    }
  }
}

std::vector<SiteNote> SiteNotes::notes_on(const Report& job) const {
  if (notes_.empty()) return {};
  const auto names = views::report_tree(job);
  std::vector<SiteNote> found;
  for (const Note& note : notes_) {
    try {
      if (!sandbox::holds(note.condition, names)) continue;
      std::string message;
      for (std::size_t i = 0; i < note.message.size(); ++i)
        message +=
            i % 2 == 0 ? note.message[i] : sandbox::text_of(note.message[i], names).value_or("unknown");
      found.push_back({note.name, message.substr(0, longest_message)});
    } catch (const Error& error) {
      log_sparingly("{}: the note '{}' is left out: {}", note.where, note.name, error.what());
    }
  }
  return found;
}

}  // namespace crossjack
