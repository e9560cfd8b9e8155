#pragma once

#include "store/sql/database.h"

namespace crossjack {

// What has become of an ended run at one destination. The values are stored.
enum class ExportState { waiting, sent, refused, left_out };

struct ExportItem {
  std::int64_t number = 0;
  Run run;
  ExportState state = ExportState::waiting;
  // Both are empty until it is first tried. They then stay, so that a second try says the same.
  std::string document_id;
  std::string document;
  bool replaces = false;  // It was sent before, and the receiver's copy is to give way.
};

}  // namespace crossjack

namespace crossjack::sql {

// What has been sent where, with a row for each ended run and destination.
class ExportTable {
 public:
  explicit ExportTable(Database& database) : database_(database) {}

  // When the destination was set up. The first call stores that: `now`, or for a destination that a release
  // without such a start has opened, the end of the earliest run that it got or still awaits.
  Timestamp set_up(const std::string& destination, Timestamp now);
  // From now on each ended run, whenever it was or is stored, waits for the destination.
  // One that was left out waits again when it or `selection` changes.
  void open(const std::string& destination, const std::string& selection);
  // The waiting items, by number.
  std::vector<ExportItem> due(const std::string& destination, std::int64_t after, Timestamp ended_by,
                              std::size_t limit);
  // On disk for certain when this returns. An item whose document id another has is turned to left out.
  void put(std::span<ExportItem> items);
  std::size_t count(const std::string& destination, ExportState state);
  // The items in this state wait again, for a new document. If they were sent, that replaces the old one.
  void reopen(const std::string& destination, ExportState state);

 private:
  Database& database_;
};

}  // namespace crossjack::sql
