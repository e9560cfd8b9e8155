#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_limits.h"
#include "base/text.h"
#include "output/export/receiver.h"

namespace crossjack {
namespace {

struct ItemAnswer {
  int status = 0;
  std::string type;
  std::string reason;
};

// In the order of the items. Nothing unless it has a word for each.
std::optional<std::vector<ItemAnswer>> item_answers(const std::string& body, const char* action,
                                                    std::size_t count) {
  std::vector<ItemAnswer> answers;
  try {
    const auto whole = nlohmann::json::parse(json_if_within(body, {.depth = 50}));
    if (whole.at("items").size() != count) return std::nullopt;
    for (const auto& entry : whole.at("items")) {
      const auto& answer = entry.at(action);
      const auto error = answer.value("error", nlohmann::json::object());
      const auto reason = error.contains("reason") ? error.at("reason") : error;
      answers.push_back({answer.at("status").get<int>(), error.is_object() ? error.value("type", "") : "",
                         printable(reason.dump().substr(0, 300))});
    }
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
  return answers;
}

// Status 400 is also the answer while the cluster has too many shards, the index is closed or has too many
// fields, or an alias has no index to write to. Once an admin has seen to that, the same document passes.
bool is_fault_of_document(const ItemAnswer& answer) {
  return answer.status == 400 && answer.type != "validation_exception" &&
         answer.type != "illegal_argument_exception" && answer.type.find("index_") == std::string::npos;
}

// Of an answer with status 400 to making the index.
bool says_cluster_is_full(const std::string& body) {
  return body.find("validation_exception") != std::string::npos ||
         body.find("Validation Failed") != std::string::npos;
}

class BulkReceiver final : public Receiver {
 public:
  using Receiver::Receiver;

  [[nodiscard]] const char* name() const override { return "bulk"; }
  [[nodiscard]] std::size_t batch_size() const override { return 500; }

 private:
  http::Response request(const char* method, std::string_view path, const char* type, std::string body) {
    http::Request request{method,
                          fmt::format("/{}{}", options().sender.index, path),
                          {{"content-type", type}},
                          std::move(body)};
    if (!options().bulk_authorization.empty())
      request.headers["authorization"] = options().bulk_authorization;
    http::Response response = ask(std::move(request));
    if (response.status == 401) throw Error("{}; check export.bulk_login_file", said(response));
    return response;
  }

  // 403 says that indices are someone else's to make, and 400 mostly that the name is taken. If there is no
  // room for the index, a document must not make it later, since it would lack our mappings.
  void make_index() {
    const auto response = request("PUT", "", "application/json", views::bulk_index_definition());
    if (response.status == 400 ? says_cluster_is_full(response.body)
                               : response.status != 200 && response.status != 403)
      throw Error("{}", said(response));
    has_index_ = true;
  }

  // Only `index` replaces a document. `create` comes first, since a data stream, or a login that may only
  // add documents, takes nothing else.
  Answer send(std::span<ExportItem> items) override {
    if (!has_index_) make_index();
    std::vector<ExportItem*> all;
    for (ExportItem& item : items)
      if (item.state == ExportState::waiting) all.push_back(&item);
    if (all.empty()) return {};
    std::vector<ExportItem*> outdated;
    Answer created = send_as("create", all, outdated);
    if (outdated.empty()) return created;
    Answer replaced = send_as("index", std::exchange(outdated, {}), outdated);
    return created.complaint.empty() || replaced.rejects_request ? replaced : created;
  }

  Answer send_as(const char* action, const std::vector<ExportItem*>& items,
                 std::vector<ExportItem*>& outdated) {
    std::string lines;
    for (const ExportItem* item : items)
      lines += views::bulk_action(action, {item->document_id, item->document}, options().sender);
    const auto response = request("POST", "/_bulk", "application/x-ndjson", std::move(lines));
    if (response.status == 413) return {said(response), true};
    const auto answers =
        response.status == 200 ? item_answers(response.body, action, items.size()) : std::nullopt;
    if (!answers) throw Error("{}", said(response));
    Answer whole;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const ItemAnswer& answer = (*answers)[i];
      // As when an earlier try got through, and its answer did not.
      const bool exists = answer.status == 409 && std::string_view(action) == "create";
      if (exists && items[i]->replaces) {
        outdated.push_back(items[i]);
      } else if (exists || answer.status == 200 || answer.status == 201) {
        items[i]->state = ExportState::sent;
      } else {
        if (is_fault_of_document(answer)) items[i]->state = ExportState::refused;
        if (whole.complaint.empty())
          whole.complaint = fmt::format("job {}: {} {}", items[i]->run.id, answer.status, answer.reason);
      }
    }
    return whole;
  }

  bool has_index_ = false;
};

}  // namespace

std::unique_ptr<Receiver> bulk_receiver(const http::Url& url, const ExportOptions& options) {
  return std::make_unique<BulkReceiver>(url, options, !options.bulk_authorization.empty());
}

}  // namespace crossjack
