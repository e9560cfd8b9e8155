#pragma once

#include <memory>
#include <span>
#include <stop_token>

#include "base/net/http_client.h"
#include "output/export/options.h"
#include "store/sql/export_table.h"

namespace crossjack {

// The far end of an export, for one pass.
class Receiver {
 public:
  Receiver(const http::Url& url, const ExportOptions& options, bool has_login);
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  virtual ~Receiver() = default;

  // Sets the state of each item that is taken or refused for good, and returns a reason for those that are
  // not taken. Throws an Error if there is no use in going on; states that were set before that hold.
  std::string deliver(std::span<ExportItem> items);
  // From any thread.
  void cancel() { client_.cancel(); }

  [[nodiscard]] virtual const char* name() const = 0;  // It is stored.
  [[nodiscard]] virtual std::size_t batch_size() const = 0;
  [[nodiscard]] const http::Url& url() const { return url_; }

 protected:
  struct Answer {
    std::string complaint;
    bool rejects_request = false;  // For its size, or for something that is in it.
  };

  virtual Answer send(std::span<ExportItem> items) = 0;
  http::Response ask(http::Request request);
  [[nodiscard]] std::string said(const http::Response& response) const;
  [[nodiscard]] const ExportOptions& options() const { return options_; }

 private:
  http::Url url_;
  const ExportOptions& options_;
  http::Client client_;
};

std::unique_ptr<Receiver> gracc_receiver(const http::Url& url, const ExportOptions& options);
std::unique_ptr<Receiver> bulk_receiver(const http::Url& url, const ExportOptions& options);

}  // namespace crossjack
