#pragma once

#include <vector>

#include "schedulers/htcondor/history_reach.h"
#include "schedulers/record_store.h"

namespace crossjack {

// The spans in which the store may lack a schedd's jobs. They are kept in its cursors, so they outlast a
// restart and all servers see them.
class CondorGaps {
 public:
  CondorGaps(RecordStore& store, std::string schedd) : store_(store), schedd_(std::move(schedd)) {}

  [[nodiscard]] std::vector<condor::Gap> all() const;
  void add(condor::Gap gap);
  void close_if(const std::function<bool(const condor::Gap&)>& is_filled);

 private:
  [[nodiscard]] std::string cursor(std::size_t number, const char* part) const;
  // Closed ones too, which have no length.
  [[nodiscard]] std::vector<condor::Gap> slots() const;
  void put(std::size_t number, const condor::Gap& gap);

  RecordStore& store_;
  std::string schedd_;
};

}  // namespace crossjack
