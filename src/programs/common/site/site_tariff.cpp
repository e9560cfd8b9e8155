#include "programs/common/site/site_tariff.h"

#include <unistd.h>

#include <algorithm>

#include "base/net/http_client.h"
#include "base/os/files.h"
#include "base/os/log.h"
#include "base/os/secret_file.h"
#include "base/text.h"
#include "base/times.h"
#include "programs/common/energy_settings.h"
#include "sources/carbon/carbon_series.h"

namespace crossjack {
namespace {

std::map<std::string, double> watts_in(const Settings& settings, std::string_view name) {
  std::map<std::string, double> watts;
  for (const auto& [where, keys] : settings.items(name))
    for (const auto& [partition, value] : keys) {
      watts[partition] = to_number<double>(value).value_or(-1);
      if (watts[partition] < 0 || watts[partition] > 1e6)
        throw UsageError("{}: {} takes a number of watts, with no unit, not '{}'", where, name,
                         value.substr(0, 40));
    }
  return watts;
}

// "https://host:port" and "/path?query".
std::pair<std::string, std::string> origin_and_target(const std::string& url) {
  const auto path_at = std::min(url.find_first_of("/?", url.find("://") + 3), url.size());
  return {url.substr(0, path_at), (url[path_at] == '/' ? "" : "/") + url.substr(path_at)};
}

bool is_web_url(const std::string& url) {
  return (url.starts_with("https://") || url.starts_with("http://")) &&
         std::ranges::none_of(url, [](char c) { return c <= ' ' || c > '~'; });
}

// The header holds a secret, and nothing goes to a host that the site did not name. So a redirect is followed
// only to the same host and port, or from plain HTTP to that host's port 443.
std::string redirected(const std::string& url, std::string location) {
  const auto [origin, target] = origin_and_target(url);
  location.resize(std::min(location.size(), location.find('#')));
  if (location.starts_with("//")) {
    location.insert(0, origin.substr(0, origin.find("//")));
  } else if (location.starts_with('/')) {
    location.insert(0, origin);
  } else if (location.substr(0, location.find('?')).find(':') == std::string::npos) {
    const std::string path = target.substr(0, target.find('?'));
    location.insert(0, origin + (location.starts_with('?') ? path : path.substr(0, path.rfind('/') + 1)));
  }
  if (!is_web_url(location)) throw Error("it redirects to something that is no URL");
  const http::Url from = http::parse_url(origin);
  const http::Url to = http::parse_url(origin_and_target(location).first);
  const bool is_same_service =
      from.tls == to.tls ? from.endpoint.port == to.endpoint.port : to.tls && to.endpoint.port == 443;
  if (!is_same_service || to_lower(from.endpoint.host) != to_lower(to.endpoint.host))
    throw Error("it redirects to {}, which is not followed; if you trust that, put it in carbon.url",
                location.substr(0, std::min<std::size_t>(200, location.find('?'))));
  return location;
}

}  // namespace

SiteTariff::SiteTariff(const Settings& settings, std::string archive)
    : file_(settings.text("carbon.file")),
      url_(settings.text("carbon.url")),
      header_file_(settings.text("carbon.url_header_file")),
      archive_(url_.empty() ? "" : std::move(archive)),
      tariff_(std::make_shared<Tariff>(
          Tariff{power_model_from(settings),
                 watts_in(settings, "energy.partition_cpu_watts"),
                 watts_in(settings, "energy.partition_gpu_watts"),
                 settings.number("energy.pue"),
                 intensity_from(settings),
                 {settings.amount("price.core_hour"), settings.amount("price.gpu_hour"),
                  settings.amount("price.kwh"), settings.text("price.currency")}})),
      has_read_(!has_series()) {
  if (!url_.empty() && !is_web_url(url_))
    throw UsageError("carbon.url must start with https:// or http://, and have no blanks");
}

std::string SiteTariff::fetch() const {
  constexpr int most_redirects = 3;
  http::Request request;
  if (!header_file_.empty()) {
    const std::string text = printable(read_secret_line(header_file_));
    std::string_view header = text;
    const std::string name = to_lower(trim(take_until(header, ':')));
    request.headers[name] = trim(header);
  }
  std::string url = url_;
  for (int redirects = 0; redirects <= most_redirects; ++redirects) {
    const auto [origin, target] = origin_and_target(url);
    request.target = target;
    http::Client client(http::parse_url(origin), {.allows_plain = header_file_.empty(),
                                                  .connect_timeout = 3,
                                                  .timeout = 5,
                                                  .max_response_bytes = largest_carbon_series});
    http::Response response = client.send(request);
    if (response.status == 200) return std::move(response.body);
    const std::string location(http::header(response.headers, "location"));
    if (response.status / 100 != 3 || location.empty()) throw Error("it answers HTTP {}", response.status);
    url = redirected(url, location);
  }
  throw Error("it redirects more than {} times", most_redirects);
}

void SiteTariff::refresh() const {
  const std::scoped_lock lock(reading_);
  read(Archiving::on);
}

void SiteTariff::read(Archiving archiving) const {
  std::vector<std::string> problems;
  const auto attempt = [&](std::string_view name, const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      problems.push_back(fmt::format("{}: {}", name, error.what()));
    }
  };
  IntensitySeries series;
  const auto take = [&](const std::string& text) {
    for (const auto& [time, grams] : parse_carbon_series(text)) series[time] = grams;
  };
  if (!archive_.empty() && ::access(archive_.c_str(), F_OK) == 0)
    attempt(archive_, [&] { take(read_file(archive_, largest_carbon_series)); });
  const bool keeps = archiving == Archiving::on && !archive_.empty() && problems.empty();
  const IntensitySeries kept = series;
  if (!url_.empty()) attempt("carbon.url", [&] { take(fetch()); });
  if (keeps && series != kept) attempt(archive_, [&] { replace_file(archive_, carbon_series_text(series)); });
  if (!file_.empty()) attempt("carbon.file", [&] { take(read_file(file_, largest_carbon_series)); });

  const std::scoped_lock lock(mutex_);
  auto fresh = std::make_shared<Tariff>(*tariff_);
  if (!problems.empty() && fresh->carbon.series)
    series.insert(fresh->carbon.series->begin(), fresh->carbon.series->end());
  if (!series.empty()) fresh->carbon.series = std::make_shared<const IntensitySeries>(std::move(series));
  tariff_ = std::move(fresh);
  has_read_ = true;
  if (!problems.empty()) throw Error("{}", join(problems, "; "));
}

std::shared_ptr<const Tariff> SiteTariff::current() const {
  try {
    if (!has_read_) {
      const std::scoped_lock lock(reading_);
      if (!has_read_) read(Archiving::off);
    }
  } catch (const Error& error) {
    log("hourly CO2 figures are left out: {}", error.what());
  }
  const std::scoped_lock lock(mutex_);
  return tariff_;
}

}  // namespace crossjack
