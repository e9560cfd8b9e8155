#include "output/export/receiver.h"

#include "base/error.h"
#include "base/text.h"

namespace crossjack {

Receiver::Receiver(const http::Url& url, const ExportOptions& options, bool has_login)
    : url_(url),
      options_(options),
      client_(url, {.ca_file = options.ca_file,
                    .allows_plain = options.allows_plain && !has_login,
                    .timeout = 2 * minute,
                    .max_response_bytes = 16 << 20}) {}

// Halving finds a size that passes, or the one record that would otherwise hold up all behind it.
std::string Receiver::deliver(std::span<ExportItem> items) {
  Answer answer = send(items);
  if (!answer.rejects_request) return std::move(answer.complaint);
  if (items.size() == 1) {
    items.front().state = ExportState::refused;
    return fmt::format("job {}: {}", items.front().run.id, answer.complaint);
  }
  const std::string first = deliver(items.first(items.size() / 2));
  const std::string second = deliver(items.subspan(items.size() / 2));
  return first.empty() ? second : first;
}

http::Response Receiver::ask(http::Request request) {
  try {
    return client_.send(std::move(request));
  } catch (const UntrustedServer& error) {
    throw Error("{}; {}", error.what(),
                url_.tls
                    ? "check its name, and export.ca_file"
                    : "use https://, or, only for a receiver that takes no login, set tls.allow_plain_http");
  }
}

std::string Receiver::said(const http::Response& response) const {
  return fmt::format("{} answered {} '{}'", url_.text(), response.status,
                     printable(trim(response.body).substr(0, 200)));
}

}  // namespace crossjack
