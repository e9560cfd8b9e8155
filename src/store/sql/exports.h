#pragma once

#include "store/sql/sql.h"
#include "store/sql/store.h"

// The part of the store that notes what has been sent where. Store describes it.

namespace crossjack::sql {

std::optional<std::string> selection_for(Connection& database, const std::string& destination);
void open_export(Connection& database, const std::string& destination, const std::string& selection);
std::vector<ExportItem> due_exports(Connection& database, const std::string& destination, std::int64_t after,
                                    Timestamp ended_by, std::size_t limit);
void put_export(Connection& database, ExportItem& item);
std::size_t count_exports(Connection& database, const std::string& destination, ExportState state);
void reopen_exports(Connection& database, const std::string& destination, ExportState state);

}  // namespace crossjack::sql
