add_executable(count-primes count_primes.cpp)
