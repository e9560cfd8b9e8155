#include "analysis/report/roofline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace crossjack {
namespace {

constexpr double near_a_roof = 0.6;
constexpr double far_below = 0.05;

std::string with_prefix(double value, std::string_view unit) {
  constexpr std::array prefixes{"", "k", "M", "G", "T", "P"};
  std::size_t place = 0;
  for (; value >= 999.5 && place + 1 < prefixes.size(); ++place) value /= 1000;
  return fmt::format("{} {}{}", format_amount(value), prefixes[place], unit);
}

// What so many cores reach: each adds what one does, up to what all do together.
Figure roof_for(const std::vector<Roof>& roofs, std::string_view name, double cores) {
  Figure limit;
  for (const Roof& roof : roofs)
    if (roof.name == name && roof.cores == 1.0) limit = roof.per_second * cores;
  for (const Roof& roof : roofs)
    if (roof.name == name && roof.cores > 1.0 && cores > 1) lower_to(limit, roof.per_second);
  return limit;
}

void place(RooflinePoint& point) {
  point.flops_per_second = ratio(point.flops, point.seconds);
  point.flops_per_byte = ratio(point.flops, point.bytes);
  point.ridge_flops_per_byte = ratio(point.peak_flops_per_second, point.peak_bytes_per_second);
  if (!point.ridge_flops_per_byte || !point.bytes || !(point.flops > 0.0)) return;
  const bool by_memory = point.flops_per_byte && point.flops_per_byte < point.ridge_flops_per_byte;
  point.bound = by_memory ? "memory" : "compute";
  point.attainable_flops_per_second =
      by_memory ? product(point.flops_per_byte, point.peak_bytes_per_second) : point.peak_flops_per_second;
  point.share_of_attainable = ratio(point.flops_per_second, point.attainable_flops_per_second);
}

std::string verdict_on(const RooflinePoint& point) {
  const std::string subject = point.kind == "region" ? fmt::format("The region '{}'", point.name) : "It";
  if (point.flops == 0.0) return subject + " does no floating-point arithmetic, so no roof applies.";
  if (!point.share_of_attainable)
    return fmt::format("{} does {}; without both roofs, what limits it is unknown.", subject,
                       format_flops(point.flops_per_second.value_or(0)));
  if (point.share_of_attainable < far_below)
    return fmt::format(
        "{} reaches only {} of the {} that its {} roof allows, so something else holds it back.", subject,
        format_percent(*point.share_of_attainable),
        format_flops(point.attainable_flops_per_second.value_or(0)), point.bound);
  return fmt::format("{} is bound by {}, and reaches {} of the {} that this allows.", subject,
                     point.bound == "memory" ? "memory bandwidth" : "compute",
                     format_percent(*point.share_of_attainable),
                     format_flops(point.attainable_flops_per_second.value_or(0)));
}

std::string advice_on_gpu(const RooflinePoint& point) {
  if (point.share_of_attainable < near_a_roof)
    return "It is far below both roofs. Give the card more work at once, with larger batches or fewer and larger kernels, and see whether it waits for the CPUs.";
  return point.bound == "memory"
             ? "Move fewer bytes: fuse kernels, use larger batches, or store data in lower precision."
             : "It is near the card's peak. Only fewer operations, or lower precision on tensor cores, will help.";
}

std::string advice_on_cpu(const RooflinePoint& point) {
  constexpr double little_arithmetic = 0.05;
  // Write-backs are not counted, so a loop that writes as much as it reads can fill the bus at half of its
  // roof.
  if (point.share_of_attainable >= (point.bound == "memory" ? 0.45 : near_a_roof))
    return point.bound == "memory"
               ? "Faster arithmetic will not help. Move fewer bytes: fuse loops, work in blocks that fit the cache, or store data in single precision."
               : "It is near the peak. Only fewer operations, lower precision or more cores will help.";
  if (point.cpus_busy && point.cpus_busy < near_a_roof)
    return fmt::format(
        "It was on a CPU for only {} of the time. See what it waits for, with `crossjack run`, and whether other work shares its CPUs.",
        format_percent(*point.cpus_busy));
  if (point.arithmetic_share && point.arithmetic_share < little_arithmetic)
    return fmt::format(
        "Only {} of its instructions are arithmetic; the rest is start-up, an interpreter or other work. Mark the part that matters as a region, or move its inner loops into NumPy or compiled code.",
        format_percent(*point.arithmetic_share));
  if (point.bound == "memory")
    return "It draws far less than the memory can give, so it waits for something else: scattered accesses, page faults or I/O. Walk arrays in the order in which they are stored, and reuse them.";
  if (point.vector_share && point.vector_share < 0.5)
    return "Most of its arithmetic is scalar. Compile with -O3 -march=native, and see which loops the compiler could not vectorise (-fopt-info-vec-missed).";
  return "It needs little from memory, yet the arithmetic units wait. Use a tuned library such as OpenBLAS, or keep more independent sums in registers.";
}

std::string advice_on_cores(const RooflinePoint& point, const std::vector<Roof>& roofs) {
  const auto all = std::ranges::max_element(roofs, {}, &Roof::cores);
  if (all == roofs.end() || !all->cores || !point.cpus_busy || point.kind == "function") return "";
  RooflinePoint with_all = point;
  with_all.cpus_busy = all->cores;
  choose_roofs(with_all, roofs);
  place(with_all);
  const Figure gain = ratio(with_all.attainable_flops_per_second, point.attainable_flops_per_second);
  if (!(gain >= 1.5)) return "";
  return fmt::format("It kept {:.1f} of {:.0f} cores busy. With all, its roof would be {:.1f} times as high.",
                     *point.cpus_busy, *all->cores, gain.value_or(1));
}

}  // namespace

const RooflinePoint& main_point(const Roofline& roofline) {
  return *std::ranges::max_element(roofline.points, {}, [](const RooflinePoint& point) {
    return point.kind == "region" && point.flops > 0.0 ? point.seconds : std::nullopt;
  });
}

void choose_roofs(RooflinePoint& point, const std::vector<Roof>& roofs) {
  const double cores = std::max(1.0, std::ceil(point.cpus_busy.value_or(1) - 0.25));
  const Figure in_double = roof_for(roofs, "double", cores);
  const Figure in_single = roof_for(roofs, "single", cores);
  point.peak_bytes_per_second = roof_for(roofs, "memory", cores);
  // Where counters do not tell the precision, only a rate beyond double's shows that it is single.
  const double single = point.single_share.value_or(ratio(point.flops, point.seconds) > in_double ? 1 : 0);
  Figure seconds_of_each = ratio(1 - single, in_double);
  add_to(seconds_of_each, ratio(single, in_single));
  point.peak_flops_per_second = ratio(1, seconds_of_each);
}

void judge(Roofline& roofline) {
  constexpr double clearly_above = 1.2;
  if (roofline.points.empty()) return;
  for (RooflinePoint& point : roofline.points) place(point);
  const RooflinePoint& point = main_point(roofline);
  roofline.verdict = verdict_on(point);
  if (!point.share_of_attainable) return;
  roofline.advice = {roofline.subject == "gpu" ? advice_on_gpu(point) : advice_on_cpu(point),
                     advice_on_cores(point, roofline.roofs)};
  std::erase(roofline.advice, "");
  if (point.share_of_attainable > clearly_above)
    roofline.notes.emplace_back("It lies above its roof, so that is too low or its bytes are overstated.");
}

std::string format_flops(double per_second) { return with_prefix(per_second, "FLOP/s"); }

std::string format_bandwidth(double per_second) { return with_prefix(per_second, "B/s"); }

}  // namespace crossjack
