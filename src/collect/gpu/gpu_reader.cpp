#include "collect/gpu/gpu_reader.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/os/files.h"
#include "base/text.h"
#include "collect/gpu/amdgpu.h"
#include "collect/gpu/dcgm.h"

namespace crossjack {

bool may_have_gpus(const GpuOptions& options, const Dir& root) {
  return options.dcgm || options.library.find('/') != std::string::npos ||
         (!options.library.empty() && (root.status("proc/driver/nvidia") || root.status("dev/nvidiactl"))) ||
         root.status("sys/module/amdgpu");
}

GpuReader::GpuReader(GpuOptions options, std::string root, Clock clock)
    : options_(std::move(options)), root_path_(std::move(root)), root_(root_path_), clock_(std::move(clock)) {
  if (!options_.dcgm) return;
  dcgm_ = std::make_shared<Guarded<FromDcgm>>();
  // Asking twice as often as the exporter reads keeps its values from growing much older here.
  dcgm_thread_.emplace(
      ThreadOptions{"read DCGM"}, options_.dcgm_interval / 2,
      [latest = dcgm_, fetch = options_.dcgm, now = clock_](const std::stop_token& /*stop*/) {
        try {
          FromDcgm fresh{fetch(), now()};
          latest->with([&](FromDcgm& kept) { kept = std::move(fresh); });
        } catch (const std::exception& error) {
          latest->with(
              [&](FromDcgm& kept) { kept.problem = fmt::format("DCGM cannot be read: {}", error.what()); });
        }
      });
}

// deploy/slurm/without-nvml locks "wanted", and then waits for "in-use".
bool GpuReader::is_asked_to_let_go() {
  if (options_.directory.empty()) return false;
  const Fd wanted(::open((options_.directory + "/wanted").c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (wanted && ::flock(wanted.get(), LOCK_SH | LOCK_NB) != 0) return true;
  if (in_use_) return false;
  std::error_code ignored;
  std::filesystem::create_directories(options_.directory, ignored);
  in_use_ =
      Fd(::open((options_.directory + "/in-use").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  return in_use_ && ::flock(in_use_.get(), LOCK_SH | LOCK_NB) != 0;
}

void GpuReader::read_nvidia(GpuSnapshot& snapshot, bool profiling) {
  if (options_.library.empty()) return;
  if (is_asked_to_let_go()) {
    nvml_.reset();
    in_use_ = Fd();
    next_load_at_ = 0;
    snapshot.whole = false;
    return;
  }
  if (!nvml_ && clock_() >= next_load_at_) {
    next_load_at_ = clock_() + minute;
    try {
      load_problem_.clear();
      nvml_ = Nvml::load(options_.library);
    } catch (const Error& error) {
      load_problem_ = error.what();
    }
  }
  if (!load_problem_.empty()) snapshot.problems.push_back(load_problem_);
  if (nvml_) snapshot.gpus = nvml_->read(root_, profiling && options_.profiling);
}

void GpuReader::add_dcgm(GpuSnapshot& snapshot) const {
  if (!dcgm_) return;
  FromDcgm latest = dcgm_->with([](const FromDcgm& kept) { return kept; });
  if (!latest.problem.empty()) snapshot.problems.push_back(latest.problem);
  if (clock_() - latest.time > 2 * options_.dcgm_interval + 1) return;
  for (GpuReading& gpu : latest.gpus) {
    gpu.age = gpu.profile_age = 1.5 * options_.dcgm_interval;
    // With the driver's library at work, DCGM only fills in figures.
    if (!snapshot.gpus.empty() || gpu.card.empty()) continue;
    gpu.gpu.minor = minor_of_card(root_, gpu.card);
    if (gpu.gpu.minor)
      gpu.device =
          gpu.gpu.instance ? slice_device(root_, gpu.gpu) : fmt::format("nvidia{:.0f}", *gpu.gpu.minor);
  }
  merge_dcgm(snapshot.gpus, latest.gpus);
}

const GpuLayout& GpuReader::layout_of(const std::string& node) {
  auto& [due_at, layout] = layouts_[node];
  if (options_.layout && clock_() >= due_at) {
    layout = options_.layout(node);
    due_at = clock_() + (layout.is_known ? minute : options_.interval);
  }
  return layout;
}

void GpuReader::write_dcgm_jobs(const std::vector<GpuReading>& gpus, const GpuQuestion& question) {
  for (const GpuReading& gpu : gpus) {
    if (!gpu.gpu.index || std::string_view(gpu.source) == "amdgpu") continue;
    const std::string path = fmt::format("{}/{:.0f}{}", options_.dcgm_job_directory, *gpu.gpu.index,
                                         gpu.gpu.instance ? fmt::format(".{:.0f}", *gpu.gpu.instance) : "");
    const auto jobs = question.jobs_by_uuid.find(gpu.gpu.uuid);
    const std::string text = jobs == question.jobs_by_uuid.end() ? "" : join(jobs->second, "\n") + "\n";
    if (const auto known = dcgm_files_.find(path); known != dcgm_files_.end() && known->second == text)
      continue;
    if (text.empty()) {
      ::unlink(path.c_str());
    } else {
      replace_file(path, text);
      ::chmod(path.c_str(), 0644);
    }
    dcgm_files_[path] = text;
  }
}

GpuSnapshot GpuReader::read(const GpuQuestion& question) {
  GpuSnapshot snapshot;
  read_nvidia(snapshot, question.profiling);
  // MIG may be changed meanwhile, so DCGM's last reading is of no use either.
  if (snapshot.whole) add_dcgm(snapshot);
  std::ranges::move(read_amd_gpus(root_), std::back_inserter(snapshot.gpus));
  snapshot.time = clock_();
  snapshot.whole = snapshot.whole && load_problem_.empty();
  for (GpuReading& gpu : snapshot.gpus)
    if (gpu.processes)
      for (GpuProcess& process : *gpu.processes)
        process.cgroups = root_.read(fmt::format("proc/{}/cgroup", process.pid)).value_or("");
  try {
    for (const Claimant& job : question.claimants)
      if (auto claim = snapshot.gpus.empty() ? std::nullopt
                                             : find_claim(job, snapshot.gpus, options_,
                                                          layout_of(job.key.node), root_, root_path_))
        snapshot.claims[job.key] = std::move(*claim);
    if (!options_.dcgm_job_directory.empty()) write_dcgm_jobs(snapshot.gpus, question);
  } catch (const Error& error) {
    snapshot.problems.emplace_back(error.what());
  }
  return snapshot;
}

}  // namespace crossjack
