#include "programs/wrap/publish.h"

#include "analysis/report/job_report.h"
#include "schedulers/htcondor/dialect/dialect.h"

namespace crossjack::chirp {
namespace {

Job job_in(const SlotJob& slot, NodeUsage usage, Seconds suspended) {
  const Timestamp now = usage.sampled_at;
  MeasuredRun run;
  Run& record = run.record;
  record.scheduler = &condor::dialect;
  record.cluster = slot.schedd;
  record.id = record.raw_id = slot.id;
  record.state = usage.ended_at ? JobState::completed : JobState::running;
  record.started_at = record.submitted_at = usage.started_at;
  record.recorded_at = now;
  if (usage.ended_at) record.ended_at = usage.ended_at = now;
  record.elapsed_seconds = std::max(0.0, now - usage.started_at - suspended);
  record.node_list = usage.key.node;
  record.cpus = record.requested_cpus = slot.cpus;
  record.memory_bytes = slot.memory_bytes;
  record.gpus = slot.gpus;
  run.watches[usage.key.node].spans.add(usage.lifetime());
  run.usages.push_back(std::move(usage));
  return {slot.id, {{std::move(run)}}, now};
}

}  // namespace

Report report_slot(const SlotJob& slot, NodeUsage usage, const Tariff& tariff, Seconds suspended) {
  return report_job(job_in(slot, std::move(usage), suspended), {}, tariff);
}

// A starter that waits for a slow access point could not end the job meanwhile either.
void send_update(const ChirpAddress& address, const std::vector<AdAttribute>& attributes, bool is_last) {
  Connection(address, is_last ? 30 : 5).set(attributes);
}

std::vector<AdAttribute> slot_attributes(const SlotJob& slot, NodeUsage usage, const Tariff& tariff) {
  const bool is_final = usage.ended_at && usage.complete;
  return chirp_attributes(report_slot(slot, std::move(usage), tariff), is_final, slot.checkpoints);
}

}  // namespace crossjack::chirp
