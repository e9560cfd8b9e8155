#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/net/http.h"
#include "collect/devices/options.h"
#include "model/held_gpu.h"
#include "schedulers/htcondor/node/chirp.h"
#include "store/redis/redis.h"

// All that passes between the agent's two processes. The measuring process opens a channel for one service,
// sends that service's Setup, and then gets an Answer or a failure for each Request. It trusts no Answer.

namespace crossjack::network {

enum class Service : std::uint32_t { server, redis, redfish, dcgm, chirp, metrics };

// A file that the network process may have no right to read. Without a name there is none.
struct FileCopy {
  std::string name;
  std::string content;

  bool operator==(const FileCopy&) const = default;
};

struct Nothing {};

struct WebPeer {
  http::Url url;
  FileCopy authorities;
  std::vector<std::string> pins;
  bool allows_plain = false;
  std::string authorization;  // The header's value.
};

// What a service has unless it says otherwise.
struct ServiceDefaults {
  using Setup = Nothing;
  using Request = Nothing;
  using Answer = Nothing;
  // After this time the network process counts as hung. Its own time limits are shorter.
  static constexpr Seconds timeout = 2 * minute;
  static constexpr std::size_t longest_answer = 2048;
};

struct ServerService : ServiceDefaults {
  static constexpr Service id = Service::server;
  using Setup = WebPeer;
  struct Request {
    std::string signature;
    std::string body;
  };
  struct Answer {
    unsigned status = 0;
    std::string receipt;
    std::string challenge;
    std::string complaint;  // The start of the response's body.
  };
};

struct RedisService : ServiceDefaults {
  static constexpr Service id = Service::redis;
  struct Setup {
    RedisAddress address;
    FileCopy authorities;
  };
  struct Command {
    Redis::Command words;
  };
  struct Request {
    std::vector<Command> commands;
  };
};

struct RedfishService : ServiceDefaults {
  static constexpr Service id = Service::redfish;
  using Setup = WebPeer;
  using Answer = ChassisPower;
};

struct DcgmService : ServiceDefaults {
  static constexpr Service id = Service::dcgm;
  static constexpr std::size_t most_gpus = 512;
  static constexpr std::size_t longest_answer = most_gpus * 1024;
  using Setup = WebPeer;
  struct Answer {
    std::vector<GpuReading> gpus;
  };
};

struct ChirpService : ServiceDefaults {
  static constexpr Service id = Service::chirp;
  struct Request {
    ChirpAddress address;
    std::vector<chirp::AdAttribute> attributes;
    bool is_last = false;
  };
};

// One sample, as /metrics shows it.
struct MetricsSnapshot {
  struct Job {
    std::string cluster;  // In HTCondor, the job's schedd.
    std::string node;
    std::string id;
    std::optional<std::uint32_t> uid;
    Reading reading;
  };
  struct Probe {
    std::string name;
    bool works = false;
    Seconds seconds = 0;
  };
  // Whether the last delivery to each succeeded; unknown for one that is not used.
  struct Links {
    Figure server;
    Figure redis;
    // What waits for the server.
    Figure spool_jobs;
    Figure spool_fullness;
    Figure spool_dropped;
  };

  std::vector<Job> jobs;
  std::vector<std::string> nodes;
  Reading node;
  std::vector<Probe> probes;
  Timestamp sampled_at = 0;
  Links links;
  std::vector<HeldGpu> gpus;
  std::string meter;
};

struct MetricsService : ServiceDefaults {
  static constexpr Service id = Service::metrics;
  static constexpr Seconds timeout = 10;
  struct Credentials {
    std::string token;
    FileCopy certificate;
    FileCopy key;

    bool operator==(const Credentials&) const = default;
  };
  struct Setup {
    http::Endpoint listen;
    std::string cluster;
    bool jobstats_series = false;
    bool allows_plain = false;
    Credentials credentials;
  };
  struct Request {
    std::optional<MetricsSnapshot> snapshot;
    std::optional<Credentials> renewed;
  };
  struct Answer {
    std::uint16_t port = 0;
  };
};

}  // namespace crossjack::network
