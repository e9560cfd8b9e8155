#pragma once

#include <string>
#include <vector>

#include "analysis/alerts/table.h"

namespace crossjack::alerts {

// The text of one violation file, as Job Defense Shield wrote it or a spreadsheet saved it again. Since a
// row that is misread means a second mail, whatever is in doubt throws an Error that names the line.
class ViolationFile {
 public:
  // The text may be empty.
  ViolationFile(std::string_view text, std::string path);

  // When mails about that cluster and those partitions were sent: oldest first, each once. An empty cluster
  // selects every row.
  [[nodiscard]] std::vector<Timestamp> times_sent(const std::string& cluster,
                                                  const std::string& partitions) const;
  // What to append for these rows, in the file's own columns.
  [[nodiscard]] std::string addition(const std::vector<Row>& rows) const;

 private:
  using Cells = std::vector<std::string>;

  [[nodiscard]] std::size_t column(std::string_view title) const;
  void take_header(std::string_view line);

  std::string path_;
  char delimiter_ = ',';
  std::string_view line_end_ = "\n";
  bool lacks_line_end_ = false;
  Cells header_;
  std::size_t header_line_ = 0;
  std::string rows_;  // As text, since their cells would take many times as much.
};

}  // namespace crossjack::alerts
