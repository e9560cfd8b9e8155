// The program that `make run` measures: a sieve of Eratosthenes, on one thread.

#include <cstddef>
#include <cstdio>
#include <vector>

int main() {
  constexpr std::size_t limit = 400'000'000;
  std::vector<char> composite(limit);
  std::size_t primes = 0;
  for (std::size_t n = 2; n < limit; ++n) {
    if (composite[n] != 0) continue;
    ++primes;
    for (std::size_t multiple = 2 * n; multiple < limit; multiple += n) composite[multiple] = 1;
  }
  std::printf("There are %zu primes below %zu.\n", primes, limit);
}
