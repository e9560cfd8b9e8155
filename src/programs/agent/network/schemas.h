#pragma once

#include "model/wire/protobuf.h"
#include "programs/agent/network/messages.h"

// The bytes of messages.h. Both processes run the same program, so fields need no lasting numbers.

namespace crossjack::wire {

void in_order(auto& field, auto&... members) {
  Tag tag = 0;
  (field(++tag, members), ...);
}

template <>
struct Schema<network::Nothing> {
  static void fields(auto& /*field*/, auto& /*nothing*/) {}
};

template <>
struct Schema<network::FileCopy> {
  static void fields(auto& field, auto& file) { in_order(field, file.name, file.content); }
};

template <>
struct Schema<http::Endpoint> {
  static void fields(auto& field, auto& endpoint) { in_order(field, endpoint.host, endpoint.port); }
};

template <>
struct Schema<http::Url> {
  static void fields(auto& field, auto& url) {
    in_order(field, url.tls, url.endpoint, url.authority, url.prefix);
  }
};

template <>
struct Schema<network::WebPeer> {
  static void fields(auto& field, auto& peer) {
    in_order(field, peer.url, peer.authorities, peer.pins, peer.allows_plain, peer.authorization);
  }
};

template <>
struct Schema<network::ServerService::Request> {
  static void fields(auto& field, auto& request) { in_order(field, request.signature, request.body); }
};

template <>
struct Schema<network::ServerService::Answer> {
  static void fields(auto& field, auto& answer) {
    in_order(field, answer.status, answer.receipt, answer.challenge, answer.complaint);
  }
};

template <>
struct Schema<RedisAddress> {
  static void fields(auto& field, auto& address) {
    in_order(field, address.host, address.port, address.user, address.password, address.database, address.tls,
             address.trust.allows_plain);
  }
};

template <>
struct Schema<network::RedisService::Setup> {
  static void fields(auto& field, auto& setup) { in_order(field, setup.address, setup.authorities); }
};

template <>
struct Schema<network::RedisService::Command> {
  static void fields(auto& field, auto& command) { in_order(field, command.words); }
};

template <>
struct Schema<network::RedisService::Request> {
  static void fields(auto& field, auto& request) { in_order(field, request.commands); }
};

template <>
struct Schema<ChassisPower> {
  static void fields(auto& field, auto& power) { in_order(field, power.watts, power.nodes); }
};

template <>
struct Schema<GpuIdentity> {
  static void fields(auto& field, auto& gpu) {
    in_order(field, gpu.uuid, gpu.model, gpu.slice, gpu.minor, gpu.index, gpu.instance);
  }
};

template <>
struct Schema<GpuReading> {
  static void fields(auto& field, auto& look) {
    in_order(field, look.gpu, look.card, look.card_share, look.reading, look.last_xid);
  }
};

template <>
struct Schema<network::DcgmService::Answer> {
  static void fields(auto& field, auto& answer) { in_order(field, answer.gpus); }
};

template <>
struct Schema<chirp::AdAttribute> {
  static void fields(auto& field, auto& attribute) { in_order(field, attribute.name, attribute.expression); }
};

template <>
struct Schema<network::ChirpService::Request> {
  static void fields(auto& field, auto& request) {
    in_order(field, request.address.host, request.address.port, request.address.cookie, request.attributes,
             request.is_last);
  }
};

template <>
struct Schema<HeldGpu::Holder> {
  static void fields(auto& field, auto& job) {
    in_order(field, job.node, job.id, job.uid, job.memory_used_bytes);
  }
};

template <>
struct Schema<HeldGpu> {
  static void fields(auto& field, auto& held) {
    in_order(field, held.gpu, held.source, held.reading, held.holders);
  }
};

template <>
struct Schema<network::MetricsSnapshot::Job> {
  static void fields(auto& field, auto& job) {
    in_order(field, job.cluster, job.node, job.id, job.uid, job.reading);
  }
};

template <>
struct Schema<network::MetricsSnapshot::Probe> {
  static void fields(auto& field, auto& probe) { in_order(field, probe.name, probe.works, probe.seconds); }
};

template <>
struct Schema<network::MetricsSnapshot::Links> {
  static void fields(auto& field, auto& links) {
    in_order(field, links.server, links.redis, links.spool_jobs, links.spool_fullness, links.spool_dropped);
  }
};

template <>
struct Schema<network::MetricsSnapshot> {
  static void fields(auto& field, auto& all) {
    in_order(field, all.jobs, all.nodes, all.node, all.probes, all.sampled_at, all.links, all.gpus,
             all.meter);
  }
};

template <>
struct Schema<network::MetricsService::Credentials> {
  static void fields(auto& field, auto& credentials) {
    in_order(field, credentials.token, credentials.certificate, credentials.key);
  }
};

template <>
struct Schema<network::MetricsService::Setup> {
  static void fields(auto& field, auto& setup) {
    in_order(field, setup.listen, setup.cluster, setup.jobstats_series, setup.allows_plain,
             setup.credentials);
  }
};

template <>
struct Schema<network::MetricsService::Request> {
  static void fields(auto& field, auto& request) { in_order(field, request.snapshot, request.renewed); }
};

template <>
struct Schema<network::MetricsService::Answer> {
  static void fields(auto& field, auto& answer) { in_order(field, answer.port); }
};

}  // namespace crossjack::wire
