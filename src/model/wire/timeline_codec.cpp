#include "model/wire/timeline_codec.h"

#include <algorithm>

#include "model/wire/protobuf.h"

namespace crossjack::wire {
namespace {

using Bucket = Timeline::Bucket;

// A timeline in columns of small integers, which compress far better than floats.
struct PackedSeries {
  std::uint32_t metric = 0;
  int level = 0;
  std::int64_t first = 0;
  double top = 0;       // What the highest step stands for.
  std::string seconds;  // One byte for each bucket: the measured share, in 255ths.
  std::string values;   // Varints: each mean less the one before, each mean less min, each max less mean.
  std::uint32_t gpu = 0;
  std::uint32_t steps = 0;  // Only of a finished job, whose values are in the columns that all series share.
};

struct PackedTimelines {
  std::vector<PackedSeries> series;
  std::string means;   // Varints: each mean less the one before.
  std::string bounds;  // A byte for each bucket, with min in the low half and max in the high one.
};

constexpr double value_steps = 4095;
constexpr double share_steps = 255;
constexpr std::uint32_t fewest_mean_steps = 128;
constexpr std::uint32_t most_mean_steps = 4096;
constexpr double steps_in_usual_change = 4;
constexpr double bound_steps = 14;  // A half byte is this many plus one, or zero for a bound at the mean.

void put_steps(std::string& column, std::int64_t steps) {
  protozero::add_varint_to_buffer(&column, protozero::encode_zigzag64(steps));
}

double take_steps(std::string_view& column, double most) {
  const char* cursor = column.data();
  const auto steps =
      protozero::decode_zigzag64(protozero::decode_varint(&cursor, column.data() + column.size()));
  column.remove_prefix(cursor - column.data());
  return std::clamp(static_cast<double>(steps), -most, most);
}

PackedSeries frame_of(const Series& series) {
  const Timeline& timeline = series.timeline;
  PackedSeries packed{.metric = static_cast<std::uint32_t>(series.metric.index()),
                      .level = timeline.level(),
                      .first = timeline.first(),
                      .gpu = series.gpu};
  const Seconds width = timeline.width();
  for (const Bucket& bucket : timeline.buckets()) {
    packed.top = std::clamp<double>(bucket.max, packed.top, Timeline::highest_value);
    const double share = std::clamp(std::round(bucket.seconds / width * share_steps), 1.0, share_steps);
    packed.seconds += static_cast<char>(static_cast<unsigned char>(bucket.seconds > 0 ? share : 0));
  }
  return packed;
}

double share_of_top(const PackedSeries& packed, double value) {
  return packed.top > 0 ? std::clamp(value / packed.top, 0.0, 1.0) : 0;
}

void pack_running(const std::vector<Bucket>& buckets, PackedSeries& packed) {
  const auto step = [&](float value) { return std::llrint(share_of_top(packed, value) * value_steps); };
  std::int64_t previous = 0;
  for (const Bucket& bucket : buckets) {
    const std::int64_t mean = step(bucket.mean);
    put_steps(packed.values, mean - std::exchange(previous, mean));
  }
  for (const Bucket& bucket : buckets) put_steps(packed.values, step(bucket.mean) - step(bucket.min));
  for (const Bucket& bucket : buckets) put_steps(packed.values, step(bucket.max) - step(bucket.mean));
}

void unpack_running(const PackedSeries& packed, std::vector<Bucket>& buckets) {
  std::string_view values = packed.values;
  const auto next = [&] { return take_steps(values, value_steps) / value_steps * packed.top; };
  double mean = 0;
  for (Bucket& bucket : buckets) {
    mean += next();
    bucket.mean = mean > packed.top / value_steps / 2 ? static_cast<float>(mean) : 0;
  }
  for (Bucket& bucket : buckets) bucket.min = std::max(0.0F, bucket.mean - static_cast<float>(next()));
  for (Bucket& bucket : buckets) bucket.max = bucket.mean + static_cast<float>(next());
}

// Digits far below a series' own noise say nothing, and do not compress.
std::uint32_t steps_for(const std::vector<Bucket>& buckets, double top) {
  constexpr std::size_t fewest_buckets = 16;
  if (buckets.size() < fewest_buckets) return most_mean_steps;
  std::vector<float> changes(buckets.size() - 1);
  for (std::size_t i = 0; i < changes.size(); ++i)
    changes[i] = std::abs(buckets[i + 1].mean - buckets[i].mean);
  const auto usual = changes.begin() + std::ssize(changes) / 2;
  std::ranges::nth_element(changes, usual);
  std::uint32_t steps = fewest_mean_steps;
  while (steps < most_mean_steps && top / steps > *usual / steps_in_usual_change) steps *= 2;
  return steps;
}

void pack_finished(const std::vector<Bucket>& buckets, PackedSeries& packed, PackedTimelines& columns) {
  constexpr double slack = 1e-4;  // So that a bound that has been rounded stays where it is.
  packed.steps = steps_for(buckets, packed.top);
  const auto step = [&](float value) { return std::llrint(share_of_top(packed, value) * packed.steps); };
  const auto level = [&](float value) { return share_of_top(packed, value) * bound_steps; };
  std::int64_t previous = 0;
  for (const Bucket& bucket : buckets) {
    const std::int64_t mean = step(bucket.mean);
    put_steps(columns.means, mean - std::exchange(previous, mean));
    const double low = step(bucket.min) == mean ? 0 : 1 + std::floor(level(bucket.min) + slack);
    const double high = step(bucket.max) == mean ? 0 : 1 + std::ceil(level(bucket.max) - slack);
    columns.bounds += static_cast<char>(static_cast<unsigned char>(low + 16 * high));
  }
}

void unpack_finished(const PackedSeries& packed, std::vector<Bucket>& buckets, std::string_view& means,
                     std::string_view& bounds) {
  if (bounds.size() < buckets.size()) throw Error("a timeline is cut short");
  const double steps = packed.steps;
  double mean = 0;
  for (Bucket& bucket : buckets) {
    mean = std::clamp(mean + take_steps(means, steps), 0.0, steps);
    bucket.mean = static_cast<float>(mean / steps * packed.top);
    const auto bound = [&](int half) {
      return half == 0 ? bucket.mean : static_cast<float>((half - 1) / bound_steps * packed.top);
    };
    const auto both = static_cast<unsigned char>(bounds.front());
    bounds.remove_prefix(1);
    bucket.min = std::min(bucket.mean, bound(both % 16));
    bucket.max = std::max(bucket.mean, bound(both / 16));
  }
}

std::vector<Bucket> buckets_of(const PackedSeries& packed) {
  const bool level_fits = packed.level >= Timeline::finest_level && packed.level <= Timeline::coarsest_level;
  const Seconds width = std::ldexp(1.0, level_fits ? packed.level : 0);
  if (!level_fits || packed.seconds.size() > Timeline::max_buckets || packed.top < 0 ||
      std::abs(static_cast<double>(packed.first) * width) > 1e11)
    throw Error("a timeline is out of range");
  std::vector<Bucket> buckets(packed.seconds.size());
  for (std::size_t i = 0; i < buckets.size(); ++i)
    buckets[i].seconds =
        static_cast<float>(static_cast<unsigned char>(packed.seconds[i]) / share_steps * width);
  return buckets;
}

}  // namespace

template <>
struct Schema<PackedSeries> {
  static void fields(auto& field, auto& series) {
    field(1, series.metric);
    field(2, series.level);
    field(3, series.first);
    field(4, series.top);
    field(5, series.seconds);
    field(6, series.values);
    field(7, series.gpu);
    field(8, series.steps);
  }
};

// These numbers are among a NodeUsage's.
template <>
struct Schema<PackedTimelines> {
  static void fields(auto& field, auto& timelines) {
    field(15, timelines.series);
    field(21, timelines.means);
    field(22, timelines.bounds);
  }
};

std::vector<std::string> encode_timelines(const NodeUsage& usage) {
  PackedTimelines all;
  for (const Series& series : usage.timelines) {
    PackedSeries& packed = all.series.emplace_back(frame_of(series));
    if (usage.ended_at) {
      pack_finished(series.timeline.buckets(), packed, all);
    } else {
      pack_running(series.timeline.buckets(), packed);
    }
  }
  return {to_bytes(PackedTimelines{.series = std::move(all.series)}),
          to_bytes(PackedTimelines{.means = std::move(all.means)}),
          to_bytes(PackedTimelines{.bounds = std::move(all.bounds)})};
}

void decode_timelines(std::string_view bytes, NodeUsage& usage) {
  const auto all = from_bytes<PackedTimelines>(bytes, "a timeline");
  std::string_view means = all.means;
  std::string_view bounds = all.bounds;
  try {
    for (const PackedSeries& packed : all.series) {
      std::vector<Bucket> buckets = buckets_of(packed);
      if (packed.steps > 0) {
        unpack_finished(packed, buckets, means, bounds);
      } else {
        unpack_running(packed, buckets);
      }
      if (const auto metric = Metric::numbered(packed.metric);
          metric && packed.gpu < std::max<std::size_t>(1, usage.gpus.size()))
        timeline_of(usage.timelines, *metric, packed.gpu) =
            Timeline(packed.level, packed.first, std::move(buckets));
    }
  } catch (const protozero::exception& error) {
    throw Error("a timeline is damaged: {}", error.what());
  }
}

}  // namespace crossjack::wire
