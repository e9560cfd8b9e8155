#pragma once

#include <string>
#include <vector>

#include "analysis/alerts/entry.h"
#include "analysis/alerts/table.h"
#include "base/os/fd.h"

namespace crossjack::alerts {

// What a user is not mailed about twice.
struct Topic {
  std::string folder;
  std::string user;
  std::string cluster;  // Empty, with the next, to ask about all.
  std::string partitions;

  auto operator<=>(const Topic&) const = default;
};

Topic topic_of(const Entry& entry, const std::string& user);

struct MailHistory {
  std::vector<Timestamp> sent;  // Oldest first.
  // A mail was handed to the server, but its answer never came, or this program was killed.
  Timestamp unconfirmed = 0;

  [[nodiscard]] Timestamp last_sent() const { return sent.empty() ? 0 : sent.back(); }
};

// The violation files: FOLDER/USER.csv, with rows for each mail that was sent. Failures throw an Error.
class MailLog {
 public:
  // With no directory, there is no history.
  explicit MailLog(std::string directory) : directory_(std::move(directory)) {}

  // Waits until no other run holds it. History that is read after this is true until it is let go.
  [[nodiscard]] Fd lock(std::string_view folder = "") const;

  [[nodiscard]] MailHistory history(const Topic& topic) const;
  [[nodiscard]] std::vector<std::string> users_in(std::string_view folder) const;

  // Just before a mail leaves. One of the next two follows if it is known what became of it.
  void begin(const Topic& topic, Timestamp now) const;
  void abandon(const Topic& topic) const;
  void confirm(const Topic& topic, const std::vector<Row>& rows, Timestamp now) const;

  // Makes the folder.
  [[nodiscard]] std::string place_in(std::string_view folder, std::string_view name) const;

 private:
  [[nodiscard]] std::string file_of(const Topic& topic) const;
  [[nodiscard]] std::string mark_of(const Topic& topic) const;

  std::string directory_;
};

// Adds to a file that others may read, and makes that outlast a power cut.
void append_durably(const std::string& path, std::string_view text);

}  // namespace crossjack::alerts
