#include "collect/roofline/kernels/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace crossjack {
namespace {

template <class Number, std::size_t bytes>
struct VectorOf {
  using Type [[gnu::vector_size(bytes)]] = Number;
};

// Enough independent sums to hide the latency of every multiply-add unit, and few enough for the registers.
#ifdef __aarch64__
constexpr std::size_t sums = 24;
#else
constexpr std::size_t sums = 12;
#endif
constexpr std::size_t unrolled = 8;

// These are compiled anew inside each function that names its instructions.
template <class Number, std::size_t bytes>
[[gnu::always_inline]] inline double multiply_and_add(std::size_t rounds) {
  using Vector = typename VectorOf<Number, bytes>::Type;
  volatile Number unknown = 0.5;
  const Vector factor = Vector{} + unknown;
  Vector sum[sums];  // NOLINT(modernize-avoid-c-arrays): std::array would drop the vector's attribute.
#pragma GCC unroll 24
  for (Vector& each : sum) each = Vector{} + unknown;
  for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 24
    for (Vector& each : sum) each = each * factor + factor;
  }
  Vector all{};
#pragma GCC unroll 24
  for (const Vector& each : sum) all += each;
  unknown = all[0];
  constexpr std::size_t in_a_round = 2 * sums * bytes / sizeof(Number);
  return static_cast<double>(rounds * in_a_round);
}

// Several streams at once keep more lines on their way than one does.
template <std::size_t bytes, std::size_t streams>
[[gnu::always_inline]] inline double load(const double* array, std::size_t count, std::size_t passes) {
  using Vector = typename VectorOf<double, bytes>::Type;
  const auto* const vectors = reinterpret_cast<const volatile Vector*>(array);
  const std::size_t length = count * sizeof(double) / bytes / unrolled * unrolled / streams;
  for (std::size_t pass = 0; pass < passes; ++pass)
    for (std::size_t i = 0; i < length; i += unrolled / streams) {
#pragma GCC unroll 8
      for (std::size_t k = 0; k < unrolled; ++k) {
        [[maybe_unused]] const Vector loaded = vectors[k % streams * length + i + k / streams];
      }
    }
  return static_cast<double>(passes * streams * length * bytes);
}

template <std::size_t bytes>
[[gnu::always_inline]] inline double triad(double* array, std::size_t count, std::size_t passes) {
  using Vector = typename VectorOf<double, bytes>::Type;
  auto* const vectors = reinterpret_cast<volatile Vector*>(array);
  const std::size_t length = count * sizeof(double) / bytes / 3;
  for (std::size_t pass = 0; pass < passes; ++pass) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < length; ++i) vectors[i] = vectors[length + i] + 0.5 * vectors[2 * length + i];
  }
  return static_cast<double>(passes * 3 * length * bytes);
}

// NOLINTBEGIN(bugprone-macro-parentheses): an attribute cannot be a template's argument.
#define CROSSJACK_KERNELS(name, bytes, target)                                                              \
  Kernels {                                                                                                 \
    name, [](std::size_t rounds) target { return multiply_and_add<double, bytes>(rounds); },                \
        [](std::size_t rounds) target { return multiply_and_add<float, bytes>(rounds); }, {                 \
      [](double* at, std::size_t count, std::size_t n) target { return load<bytes, 1>(at, count, n); },     \
          [](double* at, std::size_t count, std::size_t n) target { return load<bytes, 4>(at, count, n); }, \
          [](double* at, std::size_t count, std::size_t n) target { return triad<bytes>(at, count, n); }    \
    }                                                                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

#ifdef __x86_64__
// Its stores go past the caches, so no line is fetched only to be overwritten.
[[gnu::target("avx")]] double streaming_triad(double* array, std::size_t count, std::size_t passes) {
  const std::size_t length = count / 24 * 8;
  for (std::size_t pass = 0; pass < passes; ++pass)
    for (std::size_t i = 0; i < length; i += 4)
      _mm256_stream_pd(array + i,
                       _mm256_load_pd(array + length + i) + 0.5 * _mm256_load_pd(array + 2 * length + i));
  _mm_sfence();
  return static_cast<double>(passes * 3 * length * sizeof(double));
}
#endif

}  // namespace

std::vector<Kernels> usable_kernels() {
#ifdef __x86_64__
  std::vector<Kernels> all;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    all.push_back(CROSSJACK_KERNELS("AVX2", 32, __attribute__((target("avx2,fma")))));
    all.back().streams.push_back(streaming_triad);
  }
  if (__builtin_cpu_supports("avx512f"))
    all.push_back(CROSSJACK_KERNELS("AVX-512", 64, __attribute__((target("avx512f")))));
  if (all.empty()) all.push_back(CROSSJACK_KERNELS("SSE2", 16, ));
  return all;
#else
  return {CROSSJACK_KERNELS("NEON", 16, )};
#endif
}

}  // namespace crossjack
