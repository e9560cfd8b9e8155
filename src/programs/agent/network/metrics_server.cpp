#include "programs/agent/network/metrics_server.h"

#include "base/codec/sha256.h"
#include "base/net/certificate.h"
#include "base/text.h"

namespace crossjack::network {

MetricsServer::MetricsServer(MetricsService::Setup setup)
    : setup_(std::move(setup)), page_(setup_.cluster, setup_.jobstats_series) {
  listen_with(setup_.credentials);
}

void MetricsServer::listen_with(const MetricsService::Credentials& credentials) {
  MemoryFile certificate(credentials.certificate);
  MemoryFile key(credentials.key);
  try {
    if (!key.path().empty()) std::ignore = ServerCertificate(certificate.path(), key.path());
  } catch (const Error& error) {
    throw Error("{}", certificate.renamed_in(key.renamed_in(error.what())));
  }
  server_.reset();
  setup_.credentials.token = credentials.token;
  certificate_ = std::move(certificate);
  key_ = std::move(key);
  server_.emplace(http::Server::Options{.listen = setup_.listen,
                                        .certificate_file = certificate_.path(),
                                        .key_file = key_.path(),
                                        .max_body_bytes = 1024,
                                        .most_connections = 64,
                                        .readers = 1,
                                        .writers = 1,
                                        .request_timeout = 10,
                                        .idle_timeout = 2 * minute},
                  [this](const http::Request& request) { return respond(request); });
  setup_.listen.port = server_->port();
}

MetricsService::Answer MetricsServer::answer(MetricsService::Request request) {
  if (request.snapshot) {
    auto shared = std::make_shared<const MetricsSnapshot>(std::move(*request.snapshot));
    snapshot_.with([&](auto& latest) { latest.swap(shared); });
  }
  if (request.renewed) listen_with(*request.renewed);
  return {setup_.listen.port};
}

// For a request that has an Authorization header.
std::optional<http::Response> MetricsServer::refusal_of(const http::Request& request) const {
  if (!request.is_private && !setup_.allows_plain)
    return http::Response{
        403, {}, "A token counts only over https or from loopback; see agent.tls_certificate.\n"};
  std::string_view given = http::header(request.headers, "authorization");
  const bool is_bearer = to_lower(std::string(take_word(given))) == "bearer";
  const std::string& token = setup_.credentials.token;
  // The time that it takes to compare digests says nothing of the token.
  if (is_bearer && !token.empty() && Sha256().add(trim(given)).finish() == Sha256().add(token).finish())
    return std::nullopt;
  return http::Response{
      401, {{"www-authenticate", "Bearer"}}, "That is not the token in agent.metrics_token_file.\n"};
}

http::Response MetricsServer::respond(const http::Request& request) {
  std::string_view target = request.target;
  if (request.method == "POST" || take_until(target, '?') != "/metrics")
    return {404, {}, "The agent serves only GET /metrics.\n"};
  const bool has_token = request.headers.contains("authorization");
  if (auto refusal = has_token ? refusal_of(request) : std::nullopt) return std::move(*refusal);
  const auto snapshot = snapshot_.with([](const auto& latest) { return latest; });
  if (!snapshot) return {503, {}, "The first sample is not done yet.\n"};
  return {200, {{"content-type", views::exposition_type}}, page_.text(*snapshot, /*shows_jobs=*/has_token)};
}

}  // namespace crossjack::network
