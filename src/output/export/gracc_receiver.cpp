#include "base/error.h"
#include "base/text.h"
#include "output/export/gracc_record.h"
#include "output/export/receiver.h"

namespace crossjack {
namespace {

// The form that Gratia's probes post.
class GraccReceiver final : public Receiver {
 public:
  using Receiver::Receiver;

  [[nodiscard]] const char* name() const override { return "gracc"; }
  [[nodiscard]] std::size_t batch_size() const override { return 100; }

 private:
  Answer send(std::span<ExportItem> items) override {
    const views::Sender& sender = options().sender;
    std::string bundle(views::gracc_opening);
    for (const ExportItem& item : items)
      bundle += views::gracc_record({item.document_id, item.document}, sender);
    bundle += views::gracc_closing;
    const std::string from = sender.probe.empty() ? "crossjack:" + items.front().run.cluster : sender.probe;
    const http::Response response =
        ask({.method = "POST",
             .headers = {{"content-type", "application/x-www-form-urlencoded"}},
             .body = fmt::format("command=multiupdate&from={}&bundlesize={}&arg1={}",
                                 http::percent_encode(from), items.size(), http::percent_encode(bundle))});
    // Any other 400 is of a proxy, or of a server that is no collector.
    if (response.status == 413 || (response.status == 400 && response.body.ends_with("unmarshalling xml")))
      return {said(response), true};
    if (response.status != 200 || trim(response.body) != "OK") throw Error("{}", said(response));
    for (ExportItem& item : items) item.state = ExportState::sent;
    return {};
  }
};

}  // namespace

std::unique_ptr<Receiver> gracc_receiver(const http::Url& url, const ExportOptions& options) {
  return std::make_unique<GraccReceiver>(url, options, /*has_login=*/false);
}

}  // namespace crossjack
