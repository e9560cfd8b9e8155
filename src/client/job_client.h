#pragma once

#include <optional>
#include <string>

#include "model/error.h"
#include "net/http_client.h"
#include "records/slurm/sacct.h"
#include "views/json.h"

namespace crossjack {

// Gets reports from the server, or from sacct where there is no server or it cannot be reached.
class JobClient {
 public:
  static constexpr const char* latest = "latest";

  struct Options {
    std::optional<http::Url> server;
    std::string ca_file;
    std::string token;  // Empty for MUNGE.
    std::optional<std::uint32_t> server_uid;
    std::string cluster;        // The one that was asked for, if any.
    std::string local_cluster;  // If it is known.
    views::Detail detail = views::Detail::full;
  };

  explicit JobClient(Options options);

  // `id` is checked already, or is `latest`. Throws an Error that names the cause and the next step.
  Report report(const std::string& id);

 private:
  // Nothing if the server is of no use just now.
  std::optional<Report> from_server(const std::string& id);
  Report from_sacct(std::string id);
  std::vector<Run> ask_sacct(slurm::SacctQuery query);
  std::string latest_id(Timestamp now);

  Options options_;
  std::optional<http::Client> server_;
  slurm::Sacct sacct_;
};

}  // namespace crossjack
