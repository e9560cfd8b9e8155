#include "programs/alerts/job_loader.h"

#include <unordered_map>

#include "analysis/alerts/file_coverage.h"
#include "analysis/alerts/rule.h"
#include "analysis/usage/facts.h"
#include "base/os/log.h"
#include "base/text.h"
#include "model/job_id.h"
#include "model/wire/facts_codec.h"
#include "output/text/alert_tables.h"
#include "programs/alerts/compat/external_db.h"
#include "programs/alerts/summary_demand.h"
#include "programs/alerts/summary_reader.h"
#include "programs/common/site/server_link.h"
#include "schedulers/scheduler.h"

namespace crossjack::alerts {

// One attempt, from one source.
class JobLoader::Loading {
 public:
  Loading(const JobLoader& loader, Span period, const std::vector<Entry>& entries, Figures figures,
          const OnRecord& on_record)
      : loader_(loader),
        period_(period),
        entries_(entries),
        figures_(figures),
        on_record_(on_record),
        keeps_nodes_(std::ranges::any_of(entries, [](const Entry& entry) { return !entry.nodes.empty(); })),
        asks_prometheus_(loader.origins_.files.empty() && !loader.settings_.text("prometheus.url").empty() &&
                         std::ranges::any_of(entries, [](const Entry& entry) {
                           return entry.is_on("include_running_jobs");
                         })) {}

  LoadedJobs from_files() {
    const JobOrigins& origins = loader_.origins_;
    read_external_db();
    FileCoverage coverage;
    Span seen{1e18, 0};
    const auto note = [&](std::size_t file, const Run& run) {
      coverage.add(file, run);
      if (!run.undated)
        seen = {std::min(seen.from, run.started_at.value_or(run.submitted_at)),
                std::max(seen.to, run.recorded_at)};
    };
    const std::size_t skipped =
        read_saved_files(origins.files, {.on_run = [&](Run&& run) { take(run); }, .on_record = note});
    if (skipped > 0) jobs_.gaps.add_skipped(origins.files, skipped);
    if (seen.to > 0 && (seen.to < period_.from || seen.from > period_.to))
      jobs_.notes.push_back(fmt::format("The jobs in {} are of another period, {}; give its end with -E.",
                                        name_of(origins.files), views::period_text(seen)));
    if (!origins.files_cover_period)
      for (const auto& shortfall : coverage.shortfalls(period_, origins.clusters))
        jobs_.gaps.add_shortfall(origins.files, shortfall);
    if (origins.files.size() > 1) jobs_.ledger.drop_repeats_across_origins();
    return finish();
  }

  LoadedJobs from_scheduler(bool with_steps) {
    const Scheduler& scheduler = loader_.scheduler();
    if (scheduler.dialect().has_steps) read_external_db();
    const auto& clusters = loader_.origins_.clusters;
    const JobQuery query{.clusters = clusters.empty() ? scheduler.all_clusters(loader_.settings_) : clusters,
                         .period = period_,
                         .without_steps = !with_steps,
                         .timeout = hour,
                         .on_gap = gap_listener()};
    try {
      scheduler.records()->each_run(query, [&](Run&& run) { take(run); });
    } catch (const Error& error) {
      throw Error("{}. Alerts need {}'s {}, a server (CROSSJACK_SERVER) or saved records (--from)",
                  error.what(), scheduler.dialect().title, scheduler.dialect().terms.record_commands);
    }
    return finish();
  }

  std::optional<LoadedJobs> from_server(ServerLink& server) {
    const std::string route = fmt::format("{}?end={:.0f}", wire::facts_path, std::ceil(period_.to));
    for (std::string target = fmt::format("{}&start={:.0f}", route, std::floor(period_.from));;) {
      const auto answer = server.get(target);
      if (!answer) return std::nullopt;
      const auto page = wire::decode_facts_page(*answer, [&](std::string_view origin, std::string_view nodes,
                                                             const JobFacts& job) {
        if (on_record_) on_record_(wire::decode_origin(origin), job);
        key_.assign(origin);
        if (const Shelf& shelf = shelf_of([&] { return wire::decode_origin(origin); }); is_wanted(shelf, job))
          jobs_.ledger.add(*shelf.batch, job, keeps_nodes_ ? nodes : "");
      });
      if (!page.warning.empty())
        jobs_.gaps.add(Gap::lost_records, fmt::format("The server warns: {}", page.warning));
      if (!page.next) return std::move(jobs_);
      target = fmt::format("{}&next={:.0f}", route, *page.next);
    }
  }

 private:
  // Where one origin's jobs go.
  struct Shelf {
    Ledger::Batch* batch = nullptr;  // Null if they are not wanted.
    bool* cluster_is_measured = nullptr;
    std::optional<SummaryDemand> demand;
    bool is_partly_wanted = false;  // Its jobs name several partitions, and only some are asked for.
  };

  std::function<void(const std::string&)> gap_listener() {
    return [this](const std::string& reason) { jobs_.gaps.add(Gap::lost_records, reason); };
  }

  void read_external_db() {
    if (loader_.config_.is_on("use-external-db"))
      external_ = external_summaries(loader_.config_.text("jobstats-config-path"), period_.from);
  }

  // Of the origin that `key_` stands for.
  Shelf& shelf_of(const auto& make_origin) {
    // An array's tasks come one after another.
    if (last_ != nullptr && last_->first == key_) return last_->second;
    const auto [place, is_new] = shelves_.try_emplace(key_);
    last_ = &*place;
    if (!is_new) return place->second;
    Origin origin = make_origin();
    const auto allows = [](const std::vector<std::string>& names, std::string_view name) {
      return names.empty() || std::ranges::count(names, name) > 0;
    };
    if (!allows(loader_.origins_.clusters, origin.cluster)) return place->second;
    const auto partitions = has_several_partitions(origin) ? split(origin.partition, ',')
                                                           : std::vector<std::string_view>{origin.partition};
    const auto allowed = std::ranges::count_if(
        partitions, [&](std::string_view name) { return allows(loader_.origins_.partitions, name); });
    place->second.is_partly_wanted = allowed > 0 && allowed < std::ssize(partitions);
    if (allowed < std::ssize(partitions)) return place->second;
    const auto& renamings = loader_.config_.map("partition-renamings");
    if (const auto renamed = renamings.find(origin.partition); renamed != renamings.end())
      origin.partition = renamed->second.front();
    return place->second = {
               &jobs_.ledger.batch_of(origin), &measured_[origin.cluster],
               figures_ == Figures::of_all ? std::nullopt : std::optional(SummaryDemand(origin, entries_))};
  }

  [[nodiscard]] bool is_in_period(const JobFacts& job) const {
    // The owner of an HTCondor job can edit its time of submission.
    const bool has_begun =
        job.submitted_at <= period_.to || (job.started_at > 0 && job.started_at <= period_.to);
    return has_begun && (job.ended_at == 0 || job.ended_at >= std::floor(period_.from));
  }

  bool is_wanted(const Shelf& shelf, const JobFacts& job, bool is_undated = false) {
    if (!has_started(job))
      return shelf.batch != nullptr && job.eligible_at > 0 && is_in_period(job) &&
             !has_several_partitions(shelf.batch->first);
    if (!is_undated && !is_in_period(job)) return false;
    if (shelf.is_partly_wanted)
      jobs_.gaps.add(
          Gap::lost_records,
          fmt::format(
              "The record of job {} names several partitions, and not the one that it ran in. Give -r with all of them, or leave it out.",
              job.id.view()));
    return shelf.batch != nullptr;
  }

  const JobstatsSummary* summary_of(Run& run) {
    if (!external_.empty())
      if (const auto found = external_.find(fmt::format("{} {}", run.cluster, run.raw_id));
          found != external_.end() && run.state != JobState::requeued)
        run.admin_comment = found->second;
    try {
      return summaries_.read(run.admin_comment);
    } catch (const Error& error) {
      if (damaged_++ == 0) first_damage_ = fmt::format("that of job {}: {}", run.id, error.what());
      return nullptr;
    }
  }

  JobFacts measure(Run& run) {
    if (asks_prometheus_ && run.state == JobState::running) {
      Job job{run.id, {{{run}}}, run.recorded_at};
      loader_.reporter_.consult_other_sources(job);
      return facts_from(run, loader_.reporter_.report(std::move(job)), nullptr);
    }
    const JobstatsSummary* const summary = summary_of(run);
    if (keeps_nodes_ && run.node_list.empty() && summary != nullptr)
      for (const auto& [name, node] : summary->nodes)
        run.node_list.append(run.node_list.empty() ? "" : ",").append(name);
    return facts_from(run, summary);
  }

  void take(Run& run) {
    if (on_record_) on_record_(origin_of(run), facts_from(run, nullptr));
    key_.clear();
    for (const std::string* name : {&run.cluster, &run.user, &run.account, &run.partition, &run.qos})
      key_.append(*name).push_back('\0');
    key_.append(run.scheduler->name);
    Shelf& shelf = shelf_of([&] { return origin_of(run); });
    JobFacts job = allocation_of(run);
    if (!is_wanted(shelf, job, run.undated)) return;
    if (!shelf.demand || shelf.demand->wants(job) || !*shelf.cluster_is_measured) job = measure(run);
    *shelf.cluster_is_measured |= job.source == FactSource::measured;
    jobs_.ledger.add(*shelf.batch, job, keeps_nodes_ ? std::string_view(run.node_list) : "");
  }

  LoadedJobs finish() {
    jobs_.ledger.drop_repeats();
    if (damaged_ > 0)
      jobs_.notes.push_back(fmt::format("Jobstats summaries that cannot be read: {}. The first is {}.",
                                        format_count(damaged_), first_damage_));
    return std::move(jobs_);
  }

  const JobLoader& loader_;
  Span period_;
  const std::vector<Entry>& entries_;
  Figures figures_;
  const OnRecord& on_record_;
  bool keeps_nodes_;
  bool asks_prometheus_;
  LoadedJobs jobs_;
  std::string key_;
  std::unordered_map<std::string, Shelf> shelves_;
  std::pair<const std::string, Shelf>* last_ = nullptr;
  std::map<std::string, bool> measured_;
  std::unordered_map<std::string, std::string> external_;
  SummaryReader summaries_;
  std::size_t damaged_ = 0;
  std::string first_damage_;
};

const Scheduler& JobLoader::scheduler() const { return choose_scheduler(settings_.text("client.scheduler")); }

bool JobLoader::can_load_again() const { return can_read_again(origins_.files); }

LoadedJobs JobLoader::load(Span period, const std::vector<Entry>& entries, Figures figures,
                           const OnRecord& on_record) const {
  const auto attempt = [&] { return Loading(*this, period, entries, figures, on_record); };
  if (!origins_.files.empty()) return attempt().from_files();
  ServerLink server(settings_);
  if (auto jobs = attempt().from_server(server)) return std::move(*jobs);
  LoadedJobs jobs = ask_scheduler(period, entries, figures, on_record);
  if (server.is_set())
    jobs.gaps.add(
        Gap::silent_server,
        fmt::format(
            "The server did not answer, so these figures are from {}, without those of the agents. Run this again when `crossjack doctor` finds the server well.",
            scheduler().dialect().terms.accounting));
  return jobs;
}

LoadedJobs JobLoader::ask_scheduler(Span period, const std::vector<Entry>& entries, Figures figures,
                                    const OnRecord& on_record) const {
  const auto attempt = [&] { return Loading(*this, period, entries, figures, on_record); };

  // Steps are most of slurmdbd's work, and are needed only for the scheduler's own figures.
  const bool trusts_scheduler = entries.empty() || std::ranges::any_of(entries, [](const Entry& entry) {
                                  return entry.is_on("use_scheduler_figures");
                                });
  if (scheduler().dialect().has_steps && !trusts_scheduler && figures == Figures::for_alerts) {
    LoadedJobs jobs = attempt().from_scheduler(false);
    const auto lacks_figures = [&](const Entry& entry) {
      return entry.rule->judge != nullptr && !entry.has("use_scheduler_figures") &&
             jobs.ledger.has(entry.cluster) && !jobs.ledger.is_measured(entry.cluster);
    };
    if (std::ranges::none_of(entries, lacks_figures)) return jobs;
  }
  return attempt().from_scheduler(true);
}

}  // namespace crossjack::alerts
