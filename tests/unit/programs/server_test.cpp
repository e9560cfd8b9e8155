#include <yaml-cpp/yaml.h>

#include <random>

#include "base/net/http_server.h"
#include "base/text.h"
#include "model/wire/facts_codec.h"
#include "model/wire/run_codec.h"
#include "model/wire/usage_codec.h"
#include "output/json/report_json.h"
#include "programs/agent/network/clients.h"
#include "programs/agent/uplink.h"
#include "programs/server/api.h"
#include "programs/server/facts_page.h"
#include "programs/server/retention.h"
#include "programs/server/routes.h"
#include "store/sql/schema.h"
#include "stores.h"

namespace crossjack::test {
namespace {

const SiteKey site_key(std::string(32, 'k'));

// The server without its threads or sacct, which it needs only for jobs that are not settled.
struct Site {
  explicit Site(const TestDatabase& data, const char* rules = "")
      : services({.store = data.place(), .rules = rules}, site_key, Settings(), reporter) {
    store->runs.put_runs(std::array{finished_run("42", 1200)});
  }

  http::Request signed_message(wire::Message message, Timestamp sent_at, const SiteKey& key = site_key) {
    message.challenge = agents.challenge();
    message.sequence = ++sequence;
    message.sent_at = sent_at;
    message.status.cluster = "lab";
    message.status.nodes = {"n1"};
    message.status.boot_id = "boot";
    message.status.interval = 30;
    const std::string body = wire::encode_message(message);
    return {"POST",
            std::string(wire::message_path),
            {{signature_header, key.sign(SiteKey::Purpose::message, body)}},
            body,
            "node"};
  }
  unsigned post(wire::Message message, Timestamp at) {
    return handle(signed_message(std::move(message), at), at).status;
  }

  Report report() { return services.jobs.finder.job({{"alice", 1000}, {}}, "lab", "42", t0 + day); }

  http::Response handle(const http::Request& request, Timestamp now) {
    return handle_request(services, request, now);
  }

  Reporter reporter{Settings()};
  Services services;
  Store* store = &services.jobs.store;
  AgentRegistry& agents = services.jobs.agents;
  UsageIngest& ingest = services.jobs.ingest;
  std::uint64_t sequence = 0;
};

NodeUsage usage_at(Seconds age) {
  NodeUsage usage = steady_usage("42", "n1", {t0, t0 + age}, 0.5, mebibyte, static_cast<int>(age / 30));
  if (age < 1200) usage.ended_at.reset();
  usage.complete = age >= 1200;
  return usage;
}

wire::Message message_at(Seconds age) {
  wire::Message message{.status = {.watched = {{t0 - 100, t0 + age}}}};
  const bool whole = std::fmod(age, 600) == 0;
  (whole ? message.copies : message.summaries)
      .push_back((whole ? wire::encode_copy : wire::encode_summary)(usage_at(age)));
  return message;
}

// Each job's id and CPU time, from all pages.
std::multimap<std::string, Figure> facts_at(Site& site, Timestamp now, std::size_t limit = 100) {
  std::multimap<std::string, Figure> found;
  for (std::optional<Timestamp> from = t0; from;)
    from = wire::decode_facts_page(
               facts_page(site.services.jobs, site.services.rows, {*from, now}, false, limit, now),
               [&](auto, auto, const JobFacts& job) {
                 found.emplace(job.id.view(), figure_of(std::round(job.cpu_seconds)));
               })
               .next;
  return found;
}

TEST(StoredFacts, FollowLateMeasurementsAndCorrectedRecords) {
  using testing::Pair;
  const TestDatabase data;
  Site site(data);
  EXPECT_THAT(facts_at(site, t0 + 1300), ElementsAre(Pair("42", std::nullopt)));
  EXPECT_THAT(facts_at(site, t0 + day), ElementsAre(Pair("42", std::nullopt)));
  site.store->usages.put(std::array{usage_at(1200)});
  EXPECT_THAT(facts_at(site, t0 + day), ElementsAre(Pair("42", 600)));
  site.store->runs.put_runs(std::array{finished_run("42", 1201)});
  EXPECT_THAT(facts_at(site, t0 + day), ElementsAre(Pair("42", 600)));
}

TEST(StoredFacts, ComeOnceEachWhateverThePagesAndTheirAge) {
  const TestDatabase data;
  Site site(data);
  std::mt19937 random(4);
  for (int id = 100; id < 300; ++id) {
    crossjack::Run run = finished_run(std::to_string(id), static_cast<double>(100 * (1 + random() % 30)));
    if (id % 7 == 0) run.ended_at.reset();
    if (id % 14 == 0) run.started_at.reset();
    site.store->runs.put_runs(std::array{run, run});
  }
  for (const std::size_t limit : {1, 7, 1000}) {
    const auto found = facts_at(site, t0 + 3000 + static_cast<double>(limit), limit);
    EXPECT_EQ(found.size(), 201);
    EXPECT_EQ(std::map(found.begin(), found.end()).size(), 201);
  }
}

TEST(StoredFacts, ServeAsTheyAreWhileNewRulesAreApplied) {
  const TestDatabase data;
  Site(data, "old").services.rows.update_all(t0 + day, {});
  Site site(data, "new");
  site.store->job_rows.set_rules("new");
  site.store->runs.put_runs(std::array{finished_run("43", 1200)});
  EXPECT_EQ(facts_at(site, t0 + day).size(), 2);
  const auto left = site.store->job_rows.stale_jobs(t0 + day, 9);
  ASSERT_EQ(left.size(), 1);
  EXPECT_EQ(left[0].raw_id, "42");
}

TEST(StoredFacts, GoWhenTheirRunTurnsOutNotToHaveStarted) {
  const TestDatabase data;
  Site site(data);
  EXPECT_EQ(facts_at(site, t0 + day).size(), 1);
  crossjack::Run run = finished_run("42", 1200);
  run.started_at.reset();
  site.store->runs.put_runs({&run, 1});
  EXPECT_THAT(facts_at(site, t0 + day), IsEmpty());
}

// A line for each route, its query's parameters and those of its path, and whether it asks who is calling.
TEST(Routes, AreThoseOfTheOpenApiFile) {
  std::set<std::string> in_table;
  for (const Route& route : all_routes()) {
    const std::string name = fmt::format("{} {}", to_lower(route.method), route.path);
    in_table.insert(name + (route.audience == Audience::anyone ? " for anyone" : " for users"));
    for (const std::string& parameter : route.parameters)
      in_table.insert(fmt::format("{} query {}", name, parameter));
    for (const std::string_view segment : split(route.path, '/'))
      if (segment.starts_with('{'))
        in_table.insert(fmt::format("{} path {}", name, segment.substr(1, segment.size() - 2)));
  }
  std::set<std::string> in_file;
  const YAML::Node openapi = YAML::LoadFile(CROSSJACK_OPENAPI);
  for (const auto& path : openapi["paths"]) {
    for (const auto& method : path.second) {
      const std::string name = fmt::format("{} {}", method.first.Scalar(), path.first.Scalar());
      const YAML::Node security = method.second["security"];
      const bool is_open = security && (security.size() == 0 || security[0]["siteKey"]);
      in_file.insert(name + (is_open ? " for anyone" : " for users"));
      for (const auto& parameter : method.second["parameters"])
        if (parameter["in"].Scalar() != "header")
          in_file.insert(fmt::format("{} {} {}", name, parameter["in"].Scalar(), parameter["name"].Scalar()));
    }
  }
  EXPECT_THAT(in_table, testing::ContainerEq(in_file));
}

TEST(Routes, TellAWrongPathFromAWrongMethod) {
  const TestDatabase data;
  Site site(data);
  EXPECT_THAT(site.handle({"GET", "/api/v1/job"}, t0).body, HasSubstr("/api/v1/jobs/{cluster}/{id}"));
  EXPECT_THAT(site.handle({"PUT", "/api/v1/session"}, t0).body, HasSubstr("takes only GET, POST, DELETE"));
  EXPECT_EQ(site.handle({"HEAD", "/healthz?any"}, t0).status, 200);
  EXPECT_EQ(site.handle({"GET", "/api/v1/nodes"}, t0).status, 401);
}

TEST(Upgrade, WorksOutTheFactsAndPeriodsOfRunsInAnEarlySchema) {
  const FakeTree directory;
  const StorePlace place{directory.path()};
  const auto early = sql::connect_sqlite(place.file());
  sql::migrate(*early, 2);
  early->query(
      "INSERT INTO runs VALUES ('41', 'lab', ?1, '41', NULL, NULL, 1000, 'alice', 'physics', ?1, ?2, ?2 + "
      "100, ?3)",
      {t0, t0 + 100, sql::Blob{wire::encode_run(finished_run("41", 100))}});
  const auto store = std::make_unique<Store>(place);
  EXPECT_EQ(store->job_rows.stale_jobs(t0 + day, 10, Urgency::for_alerts).size(), 1);
  EXPECT_EQ(store->runs.list_runs({.period = Span{t0 + 50, t0 + 60}}).size(), 1);
}

// On PostgreSQL, the job's agent reports to one server and the user asks another.
TEST(Ingest, AnyServerKnowsARunningJobAndKeepsItIfItsServerAndNodeDie) {
  const TestDatabase data;
  Site asked(data);
  if (!asked.store->peers.exists()) GTEST_SKIP() << "only PostgreSQL is shared";
  {
    Site heard(data);
    for (int age = 30; age <= 900; age += 30) heard.post(message_at(age), t0 + age);
    heard.agents.store_watches();
  }
  asked.agents.share(t0 + 901);
  EXPECT_TRUE(asked.agents.heard_from("lab", "n1", t0 + 901).recently);
  for (const Timestamp now : {t0 + 901, t0 + 2 * day}) {
    store_orphaned_usages(asked.store->peers, asked.store->usages, now);
    const Report report = asked.report();
    EXPECT_EQ(report.cpu.seconds, 450);
    EXPECT_EQ(report.coverage, 0.75);
    EXPECT_NEAR(known(report.timeline.value_or(Chart{}).series["cpus_busy"].at(30)), 0.5, 0.01);
  }
  EXPECT_THAT(asked.store->peers.usages_named(std::array{std::string("42")}), IsEmpty());
  EXPECT_THAT(asked.store->peers.statuses_since(0), IsEmpty());
}

TEST(Retention, DropsOnlyOldTimelinesAndChangesNoFigure) {
  const TestDatabase data;
  Site site(data);
  NodeUsage usage = usage_at(1200);
  timeline_of(usage.timelines, "power_watts").add({t0, t0 + 1200}, 40);
  site.store->usages.put(std::array{usage, steady_usage("43", "n1", {t0 + day, t0 + day + 60}, 1)});
  const auto facts = facts_at(site, t0 + day);
  Report before = site.report();
  drop_old_timelines(site.store->usages, t0 + hour, true, {});
  EXPECT_THAT(site.store->job_rows.stale_jobs(t0 + day, 10, Urgency::for_alerts), IsEmpty());
  EXPECT_EQ(site.report().timeline.value_or(Chart{}).series.size(), 1);
  EXPECT_EQ(site.store->usages.drop_timelines(t0 + hour, {}, 10), 0);

  site.store->usages.put(std::array{usage});
  drop_old_timelines(site.store->usages, t0 + hour, false, {});
  const Report after = site.report();
  EXPECT_FALSE(after.timeline);
  before.timeline.reset();
  EXPECT_EQ(views::report_json(after, views::Detail::full), views::report_json(before, views::Detail::full));
  EXPECT_EQ(facts_at(site, t0 + day), facts);
  EXPECT_THAT(site.store->usages.named("43").at(0).timelines, Not(IsEmpty()));
}

TEST(Ingest, AReportCanBeNeitherForgedNorReplayed) {
  const TestDatabase data;
  Site site(data);
  EXPECT_EQ(site.handle(site.signed_message(message_at(30), t0, SiteKey(std::string(32, 'x'))), t0).status,
            401);
  auto request = site.signed_message(message_at(30), t0);
  EXPECT_EQ(site.handle(request, t0).status, 200);
  EXPECT_EQ(site.handle(request, t0).status, 409);
  EXPECT_EQ(Site(data).handle(request, t0).status, 409);
  request.body.back() ^= 1;
  EXPECT_EQ(site.handle(request, t0).status, 401);
}

TEST(Ingest, LostLateAndRepeatedMessagesChangeNothing) {
  std::mt19937 random(9);
  for (int round = 0; round < 10; ++round) {
    const TestDatabase data;
    std::vector<Seconds> ages{1200};
    for (int i = 0; i < 30; ++i) ages.push_back(30.0 * static_cast<double>(1 + random() % 40));
    std::ranges::shuffle(ages, random);
    std::optional<Site> site(data);
    for (const Seconds age : ages) {
      if (random() % 8 == 0) site.emplace(data);
      wire::Message message = message_at(age);
      message.status.watched.clear();
      ASSERT_EQ(site->post(message, t0 + 1200), 200);
    }
    const Report report = site->report();
    EXPECT_EQ(report.cpu.seconds, 600);
    EXPECT_EQ(report.coverage, 1);
  }
}

TEST(Ingest, ANodeThatGoesSilentKeepsItsTimelineUpToThen) {
  const TestDatabase data;
  {
    Site site(data);
    for (int age = 30; age <= 900; age += 30) site.post(message_at(age), t0 + age);
    site.ingest.store_silent(t0 + 1000);
    site.agents.store_watches();
  }
  const Report report = Site(data).report();
  EXPECT_EQ(report.cpu.seconds, 450);
  EXPECT_EQ(report.coverage, 0.75);
  const auto cpu = report.timeline.value_or(Chart{}).series["cpus_busy"];
  for (std::size_t i = 0; i < 36; ++i) EXPECT_NEAR(known(cpu.at(i)), 0.5, 0.01) << i;
  EXPECT_EQ(cpu.at(37), std::nullopt);
}

TEST(Ingest, ANodeWhoseClockIsAnHourOffIsPutRight) {
  const TestDatabase data;
  Site site(data);
  const wire::Message message{
      .copies = {wire::encode_copy(steady_usage("42", "n1", {t0 - hour, t0 - hour + 1200}, 0.5))}};
  site.handle(site.signed_message(message, t0 - hour + 1200), t0 + 1200);
  EXPECT_EQ(site.report().coverage, 1);
}

TEST(Ingest, AJobThatIsDeliveredAfterARebootKeepsItsClocksOffset) {
  const TestDatabase data;
  Site site(data);
  NodeUsage usage = steady_usage("42", "n1", {t0 - hour, t0 - hour + 1200}, 0.5);
  usage.key.boot_id = "earlier boot";
  NodeUsage running = usage;
  running.ended_at.reset();
  running.clock_offset = hour;
  site.store->usages.put(std::array{running});
  site.post({.copies = {wire::encode_copy(usage)}}, t0 + 1500);
  EXPECT_EQ(site.report().coverage, 1);
}

TEST(Ingest, TimeInTheServersQueueIsNoClockOffset) {
  const TestDatabase data;
  Site site(data);
  http::Request request = site.signed_message({}, t0);
  request.waited = 9;
  site.handle(request, t0 + 9);
  EXPECT_EQ(site.agents.agents(t0 + 9).at(0).clock_offset_seconds, 0);
}

TEST(Ingest, AJobNamedBySluidIsFoundByItsRawId) {
  const TestDatabase data;
  Site site(data);
  NodeUsage usage = usage_at(90);
  usage.key.job = "s5K1KKYAYG5D00";
  site.post({.summaries = {wire::encode_summary(usage)}}, t0 + 90);
  EXPECT_EQ(site.report().cpu.seconds, 45);
  site.ingest.store_silent(t0 + day);
  EXPECT_EQ(site.report().cpu.seconds, 45);
}

// The value is from Python's hmac module. Agents of every release must sign alike.
TEST(SiteKey, SignsWithHmacSha256UnderAKeyForEachPurpose) {
  EXPECT_EQ(site_key.sign(SiteKey::Purpose::message, "hello"),
            "8eb92561427cd48329054e6c24d809fe22a5a70b007c2c7c587d6a24af579dac");
}

// What the network process would do, in this one.
Uplink::Carrier carrier_to(const http::Server& server) {
  const auto client = std::make_shared<network::ServerClient>(
      network::WebPeer{http::parse_url(fmt::format("127.0.0.1:{}", server.port()))});
  return {"the test's", [client](const auto& request) { return client->answer(request); }};
}

TEST(Uplink, OnlyASignedReceiptEmptiesTheSpool) {
  const FakeTree state;
  const TestDatabase data;
  Site site(data);
  Spool spool(state.path());
  spool.add(usage_at(1200));
  const auto deliver_to = [&](const http::Server::Handler& handler) {
    const http::Server server({.listen = {"127.0.0.1", 0}}, handler);
    Uplink(carrier_to(server), site_key, spool, [] { return t0; }).post({});
    return spool.peek(1 << 20).snapshots.size();
  };
  EXPECT_EQ(deliver_to([](const http::Request& /*request*/) { return http::Response{}; }), 1);
  EXPECT_EQ(deliver_to([&](const http::Request& request) { return site.handle(request, t0); }), 0);
  EXPECT_EQ(site.report().cpu.seconds, 600);
}

TEST(Uplink, ARunningJobThatIsRefusedDoesNotHoldUpFinishedOnes) {
  const FakeTree state;
  const TestDatabase data;
  Site site(data);
  Spool spool(state.path());
  spool.add(usage_at(1200));
  const http::Server server({.listen = {"127.0.0.1", 0}},
                            [&](const http::Request& request) { return site.handle(request, t0); });
  Uplink uplink(carrier_to(server), site_key, spool, [] { return t0; });
  uplink.post({.full_snapshots = {{UsageKey(), "damaged"}}});
  for (int tries = 0; tries < 600 && spool.state().jobs > 0; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_EQ(site.report().cpu.seconds, 600);
}

}  // namespace
}  // namespace crossjack::test
