// Comes before every source in a build with ThreadSanitizer. That does not know pthread_mutex_clocklock, and
// would report each use of a std::timed_mutex as a race. So this has libstdc++ use pthread_mutex_timedlock.
#include <version>
#undef _GLIBCXX_USE_PTHREAD_MUTEX_CLOCKLOCK
