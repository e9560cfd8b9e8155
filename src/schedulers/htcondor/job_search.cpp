#include "schedulers/htcondor/job_search.h"

#include <algorithm>

#include "base/os/clock.h"
#include "base/os/host.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "model/job_id.h"
#include "schedulers/htcondor/job_ad.h"

namespace crossjack::condor {
namespace {

std::string any_of_these(const std::vector<std::string>& values,
                         const std::function<std::string(const std::string&)>& term) {
  std::vector<std::string> terms;
  std::ranges::transform(values, std::back_inserter(terms), term);
  return terms.empty() ? "true" : "(" + join(terms, " || ") + ")";
}

std::string constraint_of(const JobQuery& query) {
  const auto job = [](const std::string& typed) {
    const std::string id = checked_job_id(typed);
    const std::string cluster = group_of(id);
    if (!all_digits(cluster) || (id != cluster && id.find('.') == std::string::npos))
      throw UsageError(
          "'{}' is not the id of an HTCondor job; those look like 12.0, or 12 for a job cluster or a DAG",
          id);
    const std::string process = id == cluster ? "" : " && ProcId =?= " + id.substr(cluster.size() + 1);
    return fmt::format("ClusterId =?= {0}{1} || DAGManJobId =?= {0} || JobBatchId =?= \"{0}.0\"", cluster,
                       process);
  };
  const auto user = [](const std::string& name) {
    const auto uid = to_number<std::uint32_t>(name);
    return "Owner =?= " + quoted_name(uid ? user_name(*uid).value_or(name) : name);
  };
  const auto account = [](const std::string& name) {
    return fmt::format("ProjectName =?= {0} || AcctGroup =?= {0} || substr(AccountingGroup, 0, {1}) =?= {0}",
                       quoted_name(name), name.size());
  };
  return fmt::format("{} && {} && {}", any_of_these(query.ids, job), any_of_these(query.users, user),
                     any_of_these(query.accounts, account));
}

// An export names a job by it, so an edited one could replace another job's document.
void mend_global_id(Run& run) {
  const std::string start = fmt::format("{}#{}#", run.cluster, run.id);
  if (!to_lower(run.global_id).starts_with(start))
    run.global_id = fmt::format("{}{:.0f}", start, run.submitted_at);
}

std::vector<std::string> back_to(std::optional<Bookmark> last) {
  return last ? std::vector<std::string>{"-since", last->constraint()} : std::vector<std::string>();
}

bool mentions(const Error& error, std::initializer_list<const char*> phrases) {
  const std::string_view message = error.what();
  return std::ranges::any_of(phrases,
                             [&](const char* phrase) { return message.find(phrase) != message.npos; });
}

}  // namespace

// The tools differ on what a backslash means, and no name has one.
std::string quoted_name(const std::string& name) {
  if (name.find_first_of("\"\\") != std::string::npos || printable(name) != name)
    throw UsageError("'{}' cannot be the name of a user or an account", name.substr(0, 40));
  return '"' + name + '"';
}

JobSearch::JobSearch(Tools& tools, const JobQuery& query, JobGatherer::OnJob on_job)
    : tools_(tools), query_(query), constraint_(constraint_of(query)), jobs_(std::move(on_job)) {
  for (const std::string& id : query.ids) found_[group_of(id)];
}

void JobSearch::skip(Source source, std::string_view why) {
  // Without its epoch, a run is still in its job's totals.
  if (source == Source::epochs)
    return log_sparingly("skipping an epoch of the schedd {}: {}", tools_.name(), why);
  if (source == Source::queue)
    return query_.on_gap(fmt::format(
        "skipping an ad in the queue of the schedd {}: {}; `condor_q -long` shows it", tools_.name(), why));
  // The history comes newest first, so this job left the queue before the one that was read last.
  const Span span{query_.period ? query_.period->from : 0, last_left_at_.value_or(asked_at_) + 1};
  if (span.length() <= 0 || std::ranges::count(gaps_, GapCause::unreadable_ad, &Gap::cause) > 0) return;
  log_sparingly("skipping an ad in the history of the schedd {}: {}", tools_.name(), why);
  gaps_.push_back({span, GapCause::unreadable_ad});
}

void JobSearch::take(Source source, const ClassAd& ad) {
  if (!newest_ && (source == Source::history || source == Source::bookmark)) newest_ = bookmark_of(ad);
  if (source == Source::bookmark) return;
  std::vector<Run> records;
  try {
    records = records_in(ad, asked_at_);
  } catch (const Error& error) {
    return skip(source, error.what());
  }
  const std::string schedd = tools_.name();
  for (Run& run : records) {
    // A job's owner can edit GlobalJobId, so it may only give the domain of a schedd that was named without.
    if (!schedd.empty() && !(tools_.lacks_domain() && run.cluster.starts_with(schedd + ".")))
      run.cluster = schedd;
    mend_global_id(run);
    run.with_whole_job = std::ranges::count(query_.ids, run.dag.empty() ? run.group_id() : run.dag) > 0;
  }
  const Run& last = records.back();
  if (source == Source::history) last_left_at_ = last.ended_at;
  if (const auto found = found_.find(last.group_id()); found != found_.end() && source != Source::epochs) {
    found->second.ids.insert(last.id);
    raise_to(found->second.size, ad.number("TotalSubmitProcs"));  // Only the schedd can set it.
    lower_to(found->second.submitted_at, last.submitted_at);
    found->second.is_dag |= !last.dag.empty() && !last.requested_cpus;
  }
  if (source != Source::epochs || jobs_.holds(last)) jobs_.take(std::move(records));
}

void JobSearch::ask(Source source, std::vector<std::string> options, const std::string& constraint) {
  // An owner could add these two to an ad, and so have it pass for one from the other source.
  const char* const own_attribute = source == Source::queue    ? ",ServerTime"
                                    : source == Source::epochs ? ",EpochWriteDate"
                                                               : "";
  asked_at_ = std::floor(wall_time());
  last_left_at_.reset();
  options.insert(options.end(), {"-constraint", constraint});
  tools_.each_ad(
      source == Source::queue ? "condor_q" : "condor_history", options, job_attributes() + own_attribute,
      query_, [&](const ClassAd& ad) { take(source, ad); }, [&](std::string_view why) { skip(source, why); });
}

void JobSearch::read_queue(const std::string& also) {
  try {
    ask(Source::queue, {"-allusers"}, constraint_ + " && " + also);
  } catch (const Error& error) {
    if (!mentions(error, {"unknown host", "no record of schedd", "find address"})) throw;
    throw Error(
        "HTCondor finds no schedd named {} ({}); `condor_status -schedd` lists the names of those that run",
        tools_.name(), error.what());
  }
}

bool JobSearch::history_is_off() const {
  return std::ranges::count(gaps_, GapCause::history_off, &Gap::cause) > 0;
}

void JobSearch::ask_history(std::vector<std::string> options, const std::string& constraint, Source source) {
  if (history_is_off()) return;
  try {
    ask(source, std::move(options), constraint);
  } catch (const Error& error) {
    if (!mentions(error, {"HISTORY is unset", "HISTORY is not defined", "HISTORY undefined"})) throw;
    gaps_.push_back({{query_.period ? query_.period->from : 0, wall_time()}, GapCause::history_off});
  }
}

void JobSearch::read_history(std::optional<Bookmark> last) { ask_history(back_to(last), constraint_); }

void JobSearch::read_history_since(Timestamp from) {
  // The newest ad is the next bookmark, even if it is too old to be wanted.
  ask_history({"-limit", "1"}, "true", Source::bookmark);
  std::vector<std::string> signs;
  for (const char* date : {"EnteredCurrentStatus", "CompletionDate", "JobFinishedHookDone",
                           "LastJobLeaseRenewal", "JobCurrentStartDate + LastRemoteWallClockTime"})
    signs.push_back(fmt::format("({} >= {:.0f}) =?= true", date, std::floor(from)));
  ask_history(back_to(bookmark_before(from, tools_, query_)),
              fmt::format("{} && ({})", constraint_, join(signs, " || ")));
}

bool JobSearch::has_all_of(const std::string& id) const {
  const Found& found = found_.at(group_of(id));
  return !found.is_dag &&
         (found.ids.contains(id) || (found.size && static_cast<double>(found.ids.size()) >= *found.size));
}

Figure JobSearch::read_history_of_ids() {
  const auto first_lacking = [&] {
    Figure first;
    for (const std::string& id : query_.ids)
      if (!has_all_of(id)) lower_to(first, found_.at(group_of(id)).submitted_at.value_or(0));
    return first;
  };
  for (const std::string& id : query_.ids)
    if (found_.at(group_of(id)).ids.empty())
      ask_history({"-limit", "1"}, constraint_of({.ids = {id}}) + " && ClusterId =?= " + group_of(id));
  if (const Figure from = first_lacking()) read_history(bookmark_before(*from, tools_, query_));
  return first_lacking();
}

void JobSearch::finish(bool with_epochs) {
  Figure first;
  std::set<std::string> clusters;
  for (const Run* run : jobs_.restarted()) {
    lower_to(first, run->submitted_at);
    clusters.insert(run->group_id());
  }
  constexpr std::size_t most_named_clusters = 500;
  const std::string restarted =
      clusters.size() > most_named_clusters
          ? constraint_
          : fmt::format("member(ClusterId, {{{}}})", join({clusters.begin(), clusters.end()}, ","));
  try {
    // The shadow writes this date as it appends the ad, so it is in order, and no owner's.
    if (first && with_epochs)
      ask(Source::epochs, {"-epochs", "-since", fmt::format("EpochWriteDate < {:.0f}", *first - hour)},
          restarted);
  } catch (const Error&) {
    // It fails where the pool keeps no epochs, and the jobs' own totals serve then.
    if (query_.stop.stop_requested()) throw;
  }
  jobs_.finish();
}

}  // namespace crossjack::condor
