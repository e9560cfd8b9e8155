#pragma once

#include "programs/server/api.h"
#include "programs/server/listing_keeper.h"

namespace crossjack {

// Serves the portal's files and the routes that were made for it, and passes all else on to the Api.
class Portal {
 public:
  struct Options {
    std::optional<http::Url> url;
    std::string banner;
    std::string alerts_file;
    bool tls = false;
  };

  Portal(Options options, Api& api, Access& access, Sessions& sessions, ListingKeeper& listings)
      : options_(std::move(options)), api_(api), access_(access), sessions_(sessions), listings_(listings) {}

  // Every failure becomes a response.
  http::Response handle(const http::Request& request, Timestamp now);

 private:
  http::Response unprefixed(const http::Request& request, Timestamp now);
  http::Response route(const http::Request& request, Timestamp now);
  http::Response session(const http::Request& request, Timestamp now);
  std::string link(const Viewer& viewer, Timestamp now);
  std::string listings(const Viewer& viewer, std::string_view query, Timestamp now);
  std::string usage(const Viewer& viewer, std::string_view query);
  [[nodiscard]] std::string alerts(const Viewer& viewer) const;

  Options options_;
  Api& api_;
  Access& access_;
  Sessions& sessions_;
  ListingKeeper& listings_;
};

}  // namespace crossjack
