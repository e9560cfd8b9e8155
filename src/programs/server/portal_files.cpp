#include "programs/server/portal_files.h"

#include <algorithm>

#include "base/codec/gzip.h"
#include "base/text.h"
#include "output/html/assets/assets.h"
#include "programs/server/access.h"

namespace crossjack {
namespace {

constexpr const char* page_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

bool takes_gzip(const http::Request& request) {
  return std::ranges::any_of(split(http::header(request.headers, "accept-encoding"), ','), [](auto coding) {
    const bool is_gzip = trim(take_until(coding, ';')) == "gzip";
    return is_gzip && to_number<double>(after_prefix(trim(coding), "q=").value_or("1")) > 0.0;
  });
}

struct PortalFile {
  std::string_view path;
  const char* type;
  std::string_view bytes;
  std::string packed = gzip(bytes, Packing::smallest);
  std::string tag = fmt::format("W/\"{:x}\"", std::hash<std::string_view>()(bytes));
};

}  // namespace

std::optional<http::Response> portal_file(const http::Request& request, std::string_view path) {
  static const std::array<PortalFile, 4> files{
      {{"/", "text/html; charset=utf-8", assets::portal_page()},
       {"/app.js", "text/javascript; charset=utf-8", assets::script()},
       {"/app.css", "text/css; charset=utf-8", assets::styles()},
       {"/icon.svg", "image/svg+xml", assets::icon()}}};
  const auto* const file = std::ranges::find(files, path, &PortalFile::path);
  if (file == files.end()) return std::nullopt;
  if (request.method != "GET" && request.method != "HEAD") throw Refusal(405, "this route takes only GET");
  http::Response response{200,
                          {{"content-type", file->type},
                           {"cache-control", "no-cache"},
                           {"etag", file->tag},
                           {"vary", "accept-encoding"},
                           {"content-security-policy", page_policy},
                           {"referrer-policy", "no-referrer"},
                           {"x-content-type-options", "nosniff"}}};
  if (http::header(request.headers, "if-none-match") == file->tag) {
    response.status = 304;
  } else if (takes_gzip(request)) {
    response.headers["content-encoding"] = "gzip";
    response.body = file->packed;
  } else {
    response.body = file->bytes;
  }
  return response;
}

void compress(http::Response& response, const http::Request& request) {
  constexpr std::size_t smallest = 16 << 10;
  constexpr std::size_t largest = 1 << 30;
  if (response.body.size() < smallest || response.body.size() > largest || !takes_gzip(request) ||
      http::header(response.headers, "content-type") != "application/json")
    return;
  response.body = gzip(response.body, Packing::quickest);
  response.headers["content-encoding"] = "gzip";
}

}  // namespace crossjack
