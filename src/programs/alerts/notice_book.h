#pragma once

#include "programs/alerts/mailer.h"

namespace crossjack::alerts {

// How far a cancellation is known to have got. The values are stored.
enum class CancelStage {
  intended,   // The scheduler's command may or may not have run.
  accepted,   // The command succeeded, as scancel also does for a job that it did not match.
  confirmed,  // The scheduler has shown that the job was cancelled.
};

// The notice of one job's cancellation, from before the job is cancelled until every address has it.
struct OwedNotice {
  Run run;  // Its scheduler, cluster, id, user and start.
  Timestamp attempted_at = 0;
  CancelStage stage = CancelStage::intended;
  Notice notice;
  bool owner_is_told = false;                // At each of their addresses.
  std::vector<std::string> owner_addresses;  // Those that have it. A copy that has gone leaves `copy_to`.
};

// A file for each notice. Each holds the whole mail, so that it outlasts the entry that cancelled its job.
// Failures throw an Error.
class NoticeBook {
 public:
  explicit NoticeBook(const std::string& logs_directory);

  [[nodiscard]] std::vector<std::string> files() const;
  [[nodiscard]] static OwedNotice read(const std::string& file);
  [[nodiscard]] std::string file_of(const OwedNotice& owed) const;
  // On disk for certain when this returns.
  void keep(const OwedNotice& owed) const;
  void forget(const OwedNotice& owed) const;

 private:
  std::string folder_;
};

}  // namespace crossjack::alerts
