#include "programs/alerts/notice_book.h"

#include <filesystem>

#include "analysis/alerts/cancellation.h"
#include "base/os/files.h"
#include "model/job_id.h"
#include "output/table/table.h"
#include "programs/alerts/durable_file.h"
#include "schedulers/scheduler.h"

namespace crossjack::alerts {
namespace {

constexpr std::size_t largest_notice = 4 << 20;

struct StoredCell {
  std::string title;
  std::string text;
  bool is_figure = false;
};

// The members of an OwedNotice that have no JSON form of their own.
struct StoredNotice {
  OwedNotice owed;
  std::string scheduler;
  int stage = -1;
  std::vector<StoredCell> table;
  std::vector<StoredCell> log;
};

std::vector<StoredCell> stored_cells(const Row& row, std::string (*text_of)(const Field&)) {
  std::vector<StoredCell> cells;
  for (const Field& field : row) cells.push_back({field.title, text_of(field), views::is_figure(field)});
  return cells;
}

Row row_from(const std::vector<StoredCell>& cells) {
  Row row;
  for (const StoredCell& cell : cells) row.push_back({"", cell.title, Worded{cell.text, cell.is_figure}});
  return row;
}

}  // namespace
}  // namespace crossjack::alerts

namespace crossjack::views {

template <>
struct Keys<alerts::StoredCell> {
  static void list(auto& key, auto& cell) {
    key("title", cell.title);
    key("text", cell.text);
    key("is_figure", cell.is_figure);
  }
};

template <>
struct Keys<alerts::StoredNotice> {
  static void list(auto& key, auto& stored) {
    auto& owed = stored.owed;
    key("scheduler", stored.scheduler);
    key("cluster", owed.run.cluster);
    key("id", owed.run.id);
    key("user", owed.run.user);
    key("start_time", owed.run.started_at);
    key("attempt_time", owed.attempted_at);
    key("stage", stored.stage);
    key("owner_is_told", owed.owner_is_told);
    key("owner_addresses", owed.owner_addresses);
    key("copy_to", owed.notice.copy_to);
    key("partitions", owed.notice.topic.partitions);
    key("subject", owed.notice.subject);
    key("form", owed.notice.form);
    key("is_own_form", owed.notice.is_own_form);
    key("placeholders", owed.notice.letter.placeholders);
    key("table", stored.table);
    key("log", stored.log);
  }
};

}  // namespace crossjack::views

namespace crossjack::alerts {

NoticeBook::NoticeBook(const std::string& logs_directory)
    : folder_(fmt::format("{}/{}/.notices", logs_directory, cancel_zero_gpu_jobs.folder)) {}

std::string NoticeBook::file_of(const OwedNotice& owed) const {
  return fmt::format("{}/{}.{}.{:.0f}.json", folder_, checked_cluster_name(owed.run.cluster),
                     checked_job_id(owed.run.id), owed.run.started_at.value_or(0));
}

std::vector<std::string> NoticeBook::files() const {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(folder_, error))
    if (file.path().extension() == ".json") names.push_back(file.path());
  if (error && error != std::errc::no_such_file_or_directory)
    throw Error("cannot read {}: {}", folder_, error.message());
  std::ranges::sort(names);
  return names;
}

OwedNotice NoticeBook::read(const std::string& file) {
  StoredNotice stored;
  try {
    views::JsonReader::read(views::JsonTree::parse(read_file(file, largest_notice), 4).view(), stored);
    if (stored.stage < 0 || stored.stage > static_cast<int>(CancelStage::confirmed) || stored.log.empty())
      throw views::UnexpectedJson();
  } catch (const views::UnexpectedJson&) {
    throw Error("{} is damaged; tell the job's owner yourself, and remove the file", file);
  }
  OwedNotice& owed = stored.owed;
  owed.stage = static_cast<CancelStage>(stored.stage);
  owed.run.scheduler = &choose_scheduler(stored.scheduler).dialect();
  owed.run.cluster = checked_cluster_name(owed.run.cluster);
  owed.run.id = checked_job_id(owed.run.id);
  Notice& notice = owed.notice;
  notice.topic = {std::string(cancel_zero_gpu_jobs.folder), owed.run.user, owed.run.cluster,
                  notice.topic.partitions};
  notice.letter.sample_id = owed.run.id;
  notice.letter.scheduler = owed.run.scheduler;
  notice.letter.table = {row_from(stored.table)};
  notice.letter.log = {row_from(stored.log)};
  return owed;
}

void NoticeBook::keep(const OwedNotice& owed) const {
  const Letter& letter = owed.notice.letter;
  const StoredNotice stored{owed, std::string(owed.run.scheduler->name), static_cast<int>(owed.stage),
                            stored_cells(letter.table.at(0), views::shown_value),
                            stored_cells(letter.log.at(0), views::bare_value)};
  make_private_directory(folder_);
  sync_path(std::filesystem::path(folder_).parent_path());
  replace_durably(file_of(owed), views::JsonWriter::write(stored).indented(), 0600);
}

void NoticeBook::forget(const OwedNotice& owed) const {
  if (const std::string file = file_of(owed); ::unlink(file.c_str()) != 0 && errno != ENOENT)
    throw Error("cannot remove {}: {}", file, errno_text());
}

}  // namespace crossjack::alerts
