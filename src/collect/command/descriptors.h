#pragma once

#include <functional>
#include <string>
#include <vector>

// Letting go of the descriptors that a command has inherited through us. While we have one open, a pipe does
// not end and a lock is not freed.

namespace crossjack {

// Puts /dev/null where stdin, stdout or stderr is closed, so that no file of ours takes their numbers. The
// command still finds them closed.
void reserve_standard_streams();

// A standard stream is reserved instead, as above.
void close_descriptor(int descriptor);

void close_descriptors_if(const std::function<bool(int)>& is_unwanted);

// Whether it was inherited. Our own descriptors all have close-on-exec set.
bool is_inherited_descriptor(int descriptor);

// Whether one of the paths, such as "-", /dev/stdout or /dev/fd/63, leads to its file.
bool is_descriptor_of(int descriptor, const std::vector<std::string>& paths);

// Whether this process has a lock of fcntl() or lockf() on its file.
bool has_posix_lock(int descriptor);

}  // namespace crossjack
