#include "analysis/usage/listing.h"

#include "analysis/usage/totals.h"

namespace crossjack {
namespace {

// An HTCondor job that is held or waits again uses nothing, however long that lasts.
Timestamp active_until(const Report& job, const Run& record, Timestamp now) {
  if (!record.scheduler->numbers_attempts || record.started_at) return job.end_time.value_or(now);
  const Report& last = job.runs.empty() ? job : job.runs.back();
  return last.start_time.value_or(now) + last.elapsed_seconds.value_or(0);
}

}  // namespace

Amounts amounts_of(const Report& job) {
  Amounts amounts;
  for (const Report& part : job.parts) amounts += amounts_of(part);
  if (!job.parts.empty()) return amounts;
  const auto weigh = [&](Figure share, double held, double& measured, double& used) {
    measured = share ? held * job.coverage.value_or(1) : 0;
    used = measured * share.value_or(0);
  };
  amounts.jobs = job.start_time ? 1 : 0;
  amounts.failed_jobs = job.start_time && job.rating == rating::failed ? 1 : 0;
  amounts.core_hours = core_hours(job).value_or(0);
  amounts.gpu_hours = gpu_hours(job).value_or(0);
  weigh(job.cpu.efficiency, amounts.core_hours, amounts.measured_core_hours, amounts.busy_core_hours);
  weigh(job.gpu.utilization, amounts.gpu_hours, amounts.measured_gpu_hours, amounts.busy_gpu_hours);
  weigh(job.memory.efficiency, gb_hours(job).value_or(0), amounts.measured_gb_hours, amounts.used_gb_hours);
  amounts.watt_hours = job.energy.watt_hours.value_or(0);
  amounts.estimated_watt_hours = job.energy.estimated_watt_hours.value_or(0);
  amounts.co2_grams = job.energy.co2_grams.value_or(0);
  return amounts;
}

Listing listing_of(const Report& job, const Run& record, Timestamp now) {
  Listing listing{.cluster = record.cluster,
                  .account = record.account,
                  .user = record.user,
                  .uid = record.uid,
                  .id = record.id,
                  .raw_id = record.raw_id,
                  .name = job.name,
                  .partition = job.partition,
                  .state = job.state,
                  .rating = job.rating,
                  .verdict = job.verdict,
                  .submitted_at = job.submit_time.value_or(job.start_time.value_or(0)),
                  .started_at = job.start_time,
                  .ended_at = job.end_time,
                  .elapsed_seconds = job.elapsed_seconds,
                  .cpus = job.cpu.allocated,
                  .gpus = job.gpu.allocated,
                  .amounts = amounts_of(job)};
  if (job.start_time) listing.counted_until = active_until(job, record, now);
  return listing;
}

}  // namespace crossjack
