// The wrapper may need no library but glibc, and distributions ship fmt only as a shared one. This file is
// compiled so that it keeps all of fmt's functions, from fmt's headers.
#undef FMT_SHARED
#define FMT_HEADER_ONLY
#include <fmt/format.h>
