#include "programs/server/oidc/provider.h"

#include <algorithm>

#include "base/codec/base64.h"
#include "base/net/http_client.h"
#include "base/os/clock.h"
#include "base/os/secret_file.h"
#include "programs/server/access.h"

namespace crossjack::oidc {
namespace {

constexpr Seconds slow_failure = 2;
constexpr Seconds rest_after_slow_failure = 5;
constexpr Seconds pause_between_key_searches = 10;

Refusal unusable_provider(std::string_view why) {
  return {503, fmt::format("the sign-in provider cannot be used: {}", why)};
}

Refusal unusable_answer(const Address& endpoint, unsigned status) {
  return unusable_provider(fmt::format("{} answers HTTP {}{}", endpoint.text, status,
                                       status == 200 ? " with no JSON object" : ""));
}

Address endpoint_in(const Document& metadata, std::string_view name, const Address& issuer) {
  const auto address = Address::parse(metadata.text(name));
  // Plain HTTP on loopback is only for a provider that is there itself.
  if (!address || (issuer.origin.tls && !address->origin.tls))
    throw unusable_provider(
        fmt::format("its {} '{}' is not an https URL", name, excerpt(metadata.text(name))));
  return *address;
}

Address metadata_address(Address issuer) {
  for (std::string* text : {&issuer.text, &issuer.target})
    text->append(text->ends_with('/') ? "" : "/").append(".well-known/openid-configuration");
  return issuer;
}

}  // namespace

http::Response Provider::send(const Address& endpoint, http::Request request, const std::stop_token& stop) {
  if (const std::scoped_lock lock(mutex_); uptime() < resting_until_) throw unusable_provider(last_failure_);
  request.target = endpoint.target;
  request.headers.insert({{"host", endpoint.host},
                          {"accept", "application/json"},
                          {"user-agent", "crossjack/" CROSSJACK_VERSION}});
  const Seconds begun_at = uptime();
  try {
    http::Client client(
        endpoint.origin,
        {.ca_file = options_.ca_file, .connect_timeout = 3, .timeout = 5, .max_response_bytes = 1 << 20});
    const std::stop_callback cancel(stop, [&] { client.cancel(); });
    return client.send(std::move(request));
  } catch (const Error& error) {
    if (uptime() - begun_at > slow_failure) {
      const std::scoped_lock lock(mutex_);
      resting_until_ = uptime() + rest_after_slow_failure;
      last_failure_ = error.what();
    }
    throw unusable_provider(error.what());
  }
}

Document Provider::get(const Address& endpoint, http::Headers headers, const std::stop_token& stop) {
  const http::Response response = send(endpoint, {.headers = std::move(headers)}, stop);
  const auto answer = Document::parse(response.body);
  if (response.status != 200 || !answer) throw unusable_answer(endpoint, response.status);
  return *answer;
}

Document Provider::post(const Address& endpoint, Form form) {
  http::Request request{.method = "POST", .headers = {{"content-type", "application/x-www-form-urlencoded"}}};

  if (!options_.client_secret_file.empty()) {
    const std::string secret = read_secret_line(options_.client_secret_file);
    if (discovery()->wants_secret_in_body) {
      form.emplace_back("client_secret", secret);
    } else {
      request.headers["authorization"] =
          "Basic " + wire::to_base64(form_encode(options_.client_id) + ":" + form_encode(secret));
    }
  }
  // Some providers take the id beside Basic authentication for a second credential, and some want it to begin
  // a device flow.
  if (!request.headers.contains("authorization") || endpoint.text != discovery()->token.text)
    form.emplace_back("client_id", options_.client_id);
  request.body = form_text(form);
  const http::Response response = send(endpoint, std::move(request), {});
  const auto answer = Document::parse(response.body);
  if (!answer || response.status >= 500 || (response.status != 200 && !answer->has("error")))
    throw unusable_answer(endpoint, response.status);
  return *answer;
}

std::shared_ptr<const Discovery> Provider::refresh(const std::stop_token& stop) {
  const Seconds begun_at = uptime();
  const Address& issuer = options_.issuer;
  const Document metadata = get(metadata_address(issuer), {}, stop);
  if (metadata.text("issuer") != issuer.text)
    throw unusable_provider(fmt::format("it calls itself '{}', but oidc.issuer is '{}'",
                                        excerpt(metadata.text("issuer")), issuer.text));
  const auto if_any = [&](std::string_view name) {
    return metadata.has(name) ? std::optional(endpoint_in(metadata, name, issuer)) : std::nullopt;
  };
  const auto methods = metadata.texts("token_endpoint_auth_methods_supported");
  Discovery found{
      .authorization = endpoint_in(metadata, "authorization_endpoint", issuer),
      .token = endpoint_in(metadata, "token_endpoint", issuer),
      .device_authorization = if_any("device_authorization_endpoint"),
      .userinfo = if_any("userinfo_endpoint"),
      .wants_secret_in_body = !methods.empty() && std::ranges::count(methods, "client_secret_basic") == 0,
      .keys = SigningKeys(get(endpoint_in(metadata, "jwks_uri", issuer), {}, stop)),
      .read_at = begun_at};
  const std::scoped_lock lock(mutex_);
  // A slow answer must not bring back a key that a later one has withdrawn.
  if (!discovery_ || discovery_->read_at <= begun_at)
    discovery_ = std::make_shared<Discovery>(std::move(found));
  return discovery_;
}

std::shared_ptr<const Discovery> Provider::discovery() {
  if (const std::scoped_lock lock(mutex_);
      discovery_ && uptime() < discovery_->read_at + 2 * options_.refresh_interval)
    return discovery_;
  return refresh();
}

bool Provider::has_signed(const SignedToken& token) {
  if (discovery()->keys.verify(token)) return true;
  {
    const std::scoped_lock lock(mutex_);
    if (uptime() < next_search_for_key_) return false;
    next_search_for_key_ = uptime() + pause_between_key_searches;
  }
  return refresh()->keys.verify(token);
}

}  // namespace crossjack::oidc
