#include "model/wire/stats_codec.h"

#include <endian.h>

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include <bit>
#include <cstring>
#include <limits>

#include "base/error.h"

// Each stat is a varint and then its numbers. The varint has two bits for the form of each number, in the
// order of `each_number`, and above those the count of metrics that were left out before this one. A core is
// a varint with the form of its time and above that its number, and then the time.

namespace crossjack::wire {
namespace {

enum class Form : std::uint8_t {
  expected,  // It takes no bytes.
  whole,     // A varint: the number plus one, or zero if it is unknown.
  narrow,    // A little-endian float.
  wide,      // A little-endian double.
};

constexpr int form_bits = 2;
constexpr int numbers_in_a_stat = 7;

// What it is for a counter without gaps, and for a gauge that never changes.
double usual_integral(Kind kind, const Stat& stat) {
  return kind == Kind::counter ? stat.value : stat.value * stat.seconds;
}

// Numbers pass through here as plain doubles, since optional ones take twice as long.
constexpr double unknown_number = std::numeric_limits<double>::quiet_NaN();

double plain(double number) { return number; }
double plain(const Figure& number) { return number.value_or(unknown_number); }

// With what each is expected to be, given those before it.
void each_number(auto& stat, Kind kind, const Stat& previous, const auto& visit) {
  visit(stat.value, 0);
  visit(stat.peak, stat.value);
  visit(stat.seconds, previous.seconds);
  visit(stat.integral, usual_integral(kind, stat));
  visit(stat.read_at, previous.read_at);
  visit(stat.origin, 0);
  visit(stat.rate, unknown_number);
}

double to_float(double number) {
  return std::abs(number) < std::numeric_limits<float>::max() ? static_cast<float>(number) : number;
}

bool is_whole(double number) {
  return number >= 0 && number < 0x1p53 && static_cast<double>(static_cast<std::int64_t>(number)) == number;
}

Form shortest_form(double number, double expected) {
  if (std::isnan(number)) return std::isnan(expected) ? Form::expected : Form::whole;
  if (number == expected) return Form::expected;
  const bool is_narrow = std::abs(number) < 1e30 && to_float(number) == number;
  if (is_whole(number) && (!is_narrow || number < 0x1p28)) return Form::whole;
  return is_narrow ? Form::narrow : Form::wide;
}

template <class Bits>
char* put_bits(char* out, Bits bits) {
  std::memcpy(out, &bits, sizeof bits);
  return out + sizeof bits;
}

char* put_number(char* out, Form form, double value) {
  if (form == Form::whole)
    return out + protozero::add_varint_to_buffer(
                     out, std::isnan(value) ? 0 : static_cast<std::uint64_t>(value) + 1);
  if (form == Form::narrow)
    return put_bits(out, htole32(std::bit_cast<std::uint32_t>(static_cast<float>(value))));
  return form == Form::wide ? put_bits(out, htole64(std::bit_cast<std::uint64_t>(value))) : out;
}

std::uint64_t take_varint(std::string_view& bytes) {
  const char* cursor = bytes.data();
  const std::uint64_t number = protozero::decode_varint(&cursor, bytes.data() + bytes.size());
  bytes.remove_prefix(cursor - bytes.data());
  return number;
}

template <class Bits>
Bits take_bits(std::string_view& bytes) {
  Bits bits = 0;
  if (bytes.size() < sizeof bits) throw Error("a number is cut short");
  std::memcpy(&bits, bytes.data(), sizeof bits);
  bytes.remove_prefix(sizeof bits);
  return bits;
}

double take_number(std::string_view& bytes, Form form) {
  if (form == Form::whole) {
    const std::uint64_t above = take_varint(bytes);
    return above == 0 ? unknown_number : static_cast<double>(above - 1);
  }
  const double number = form == Form::narrow
                            ? std::bit_cast<float>(le32toh(take_bits<std::uint32_t>(bytes)))
                            : std::bit_cast<double>(le64toh(take_bits<std::uint64_t>(bytes)));
  if (!(std::abs(number) < 1e30)) throw Error("a number is out of range");
  return number;
}

void assign(Figure& place, double number) {
  if (!std::isnan(number)) place = number;
}

void assign(double& place, double number) {
  if (std::isnan(number)) throw Error("a number is missing");
  place = number;
}

void round_fraction(double& number) {
  if (!is_whole(number)) number = to_float(number);
}

}  // namespace

std::string pack_stats(const PerMetric<Stat>& stats) {
  std::string bytes;
  bytes.reserve(metric_count * 16);
  const Stat none;
  const Stat* previous = &none;
  std::uint64_t left_out = 0;
  for (const Metric metric : all_metrics) {
    const auto& stat = stats[metric];
    if (!stat) {
      ++left_out;
      continue;
    }
    std::uint64_t head = std::exchange(left_out, 0) << (form_bits * numbers_in_a_stat);
    std::array<char, numbers_in_a_stat * sizeof(double)> numbers{};
    char* end = numbers.data();
    int shift = 0;
    each_number(*stat, metric->kind, *previous, [&](const auto& place, double expected) {
      const double number = plain(place);
      const Form form = shortest_form(number, expected);
      head |= static_cast<std::uint64_t>(form) << std::exchange(shift, shift + form_bits);
      end = put_number(end, form, number);
    });
    protozero::add_varint_to_buffer(&bytes, head);
    bytes.append(numbers.data(), end - numbers.data());
    previous = &*stat;
  }
  return bytes;
}

void unpack_stats(std::string_view bytes, PerMetric<Stat>& stats) {
  const Stat none;
  const Stat* previous = &none;
  for (std::size_t index = 0; !bytes.empty(); ++index) {
    std::uint64_t head = take_varint(bytes);
    index += head >> (form_bits * numbers_in_a_stat);
    const auto metric = Metric::numbered(index);
    if (!metric) return;  // It and the rest are from a later release.
    Stat& stat = stats[*metric].emplace();
    each_number(stat, (*metric)->kind, *previous, [&](auto& place, double expected) {
      const auto form = static_cast<Form>(std::exchange(head, head >> form_bits) % (1 << form_bits));
      assign(place, form == Form::expected ? expected : take_number(bytes, form));
    });
    previous = &stat;
  }
}

std::string pack_cores(const std::vector<CoreTime>& cores) {
  std::string bytes;
  for (const CoreTime& core : cores) {
    const Form form = shortest_form(core.seconds, 0);
    protozero::add_varint_to_buffer(&bytes,
                                    std::uint64_t{core.core} << form_bits | static_cast<std::uint64_t>(form));
    std::array<char, sizeof(double)> number{};
    bytes.append(number.data(), put_number(number.data(), form, core.seconds) - number.data());
  }
  return bytes;
}

std::vector<CoreTime> unpack_cores(std::string_view bytes) {
  std::vector<CoreTime> cores;
  cores.reserve(bytes.size() / (1 + sizeof(double)));
  while (!bytes.empty()) {
    const std::uint64_t head = take_varint(bytes);
    const auto form = static_cast<Form>(head % (1 << form_bits));
    CoreTime& core = cores.emplace_back(CoreTime{static_cast<std::uint32_t>(head >> form_bits)});
    if (form != Form::expected) assign(core.seconds, take_number(bytes, form));
  }
  return cores;
}

void round_finished(Tally& tally, Totals totals) {
  for (const Metric metric : all_metrics) {
    auto& slot = tally.stats[metric];
    if (!slot) continue;
    Stat& stat = *slot;
    const bool is_usual = to_float(stat.integral) == to_float(usual_integral(metric->kind, stat));
    if (metric->kind == Kind::gauge || totals == Totals::rounded) round_fraction(stat.value);
    if (stat.peak) round_fraction(*stat.peak);
    stat.integral = is_usual ? usual_integral(metric->kind, stat) : to_float(stat.integral);
    stat.origin = 0;
    stat.rate.reset();
  }
  for (CoreTime& core : tally.cores) round_fraction(core.seconds);
  for (Program& program : tally.programs) round_fraction(program.cpu_seconds);
}

}  // namespace crossjack::wire
