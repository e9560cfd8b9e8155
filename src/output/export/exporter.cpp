#include "output/export/exporter.h"

#include <algorithm>

#include "base/error.h"

namespace crossjack {
namespace {

std::vector<std::unique_ptr<Receiver>> receivers_in(const ExportOptions& options) {
  std::vector<std::unique_ptr<Receiver>> all;
  if (options.gracc) all.push_back(gracc_receiver(*options.gracc, options));
  if (options.bulk) all.push_back(bulk_receiver(*options.bulk, options));
  return all;
}

ExportSelection stored_selection(const std::string& destination, sql::ExportTable& exports,
                                 const ExportOptions& options) {
  ExportSelection selection = options.selection_for(destination);
  selection.set_up_at = exports.set_up(destination, options.read_at);
  return selection;
}

// --again has brought it back, after the receiver took or refused it.
bool is_asked_for_again(const ExportItem& item) {
  return item.replaces || (!item.document_id.empty() && item.document.empty());
}

}  // namespace

std::vector<std::pair<std::string, ExportSelection>> set_up_exports(sql::ExportTable& exports,
                                                                    const ExportOptions& options) {
  std::vector<std::pair<std::string, ExportSelection>> all;
  for (const auto& receiver : receivers_in(options))
    all.emplace_back(receiver->url().text(), stored_selection(receiver->name(), exports, options));
  return all;
}

// A document is on disk before it leaves. If the answer is lost, or this process killed, the next try says
// the very same, and the receiver knows it for a repeat.
void Exporter::prepare(std::vector<ExportItem>& items, ExportResult& result) {
  for (ExportItem& item : items) {
    const auto omission = result.selection.omission_of(item.run);
    const bool is_selected = !omission || (omission == Omission::before_set_up && is_asked_for_again(item));
    if (omission && !is_selected && item.run.started_at) ++result.left_out[*omission];
    if (is_selected && !item.document.empty()) continue;
    if (auto document = is_selected ? describe_(item.run) : std::nullopt) {
      item.document_id = std::move(document->id);
      item.document = std::move(document->json);
    } else {
      item.state = ExportState::left_out;
    }
  }
  exports_.put(items);
  std::erase_if(items, [](const ExportItem& item) { return item.state == ExportState::left_out; });
}

void Exporter::send_due(Receiver& receiver, Timestamp now, ExportResult& result,
                        const std::stop_token& stop) {
  const std::stop_callback cancel(stop, [&] { receiver.cancel(); });
  for (std::int64_t after = 0; !stop.stop_requested();) {
    auto items = exports_.due(receiver.name(), after, now - options_.delay, receiver.batch_size());
    if (items.empty()) return;
    after = items.back().number;
    std::erase_if(items, [&](const ExportItem& item) { return may_change_(item.run); });
    prepare(items, result);
    if (items.empty()) continue;
    bool failed = false;
    try {
      if (std::string complaint = receiver.deliver(items); result.problem.empty())
        result.problem = std::move(complaint);
    } catch (const Error& error) {
      result.problem = error.what();
      failed = true;
    }
    // A receiver that puts off a whole batch is not pressed with more.
    const bool all_put_off = std::erase_if(items, [](const ExportItem& item) {
                               return item.state == ExportState::waiting;
                             }) == receiver.batch_size();
    exports_.put(items);
    result.sent += static_cast<std::size_t>(std::ranges::count(items, ExportState::sent, &ExportItem::state));
    if (failed || all_put_off) return;
  }
}

std::vector<ExportResult> Exporter::pass(Timestamp now, const std::stop_token& stop) {
  std::vector<ExportResult> results;
  for (const auto& receiver : receivers_in(options_)) {
    ExportResult& result = results.emplace_back(ExportResult{receiver->name(), receiver->url().text()});
    result.selection = stored_selection(result.destination, exports_, options_);
    exports_.open(result.destination, options_.selection);
    send_due(*receiver, now, result, stop);
    result.waiting = exports_.count(result.destination, ExportState::waiting);
    result.refused = exports_.count(result.destination, ExportState::refused);
    if (result.refused > 0)
      result.problem +=
          fmt::format("{}{} refused for good; `crossjack export --again refused` tries once more",
                      result.problem.empty() ? "" : "; ", format_count(result.refused));
  }
  return results;
}

void Exporter::reopen(ExportState state) {
  for (const auto& receiver : receivers_in(options_)) exports_.reopen(receiver->name(), state);
}

}  // namespace crossjack
