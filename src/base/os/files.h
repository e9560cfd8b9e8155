#pragma once

#include <string>
#include <string_view>

#include "base/os/fd.h"

// Ordinary files. Each failure throws an Error that names the path and the cause.

namespace crossjack {

Fd open_file(const std::string& path, int flags, int mode = 0600);
std::string read_file(const std::string& path, std::size_t max_bytes);
void write_all(const Fd& file, std::string_view data, const std::string& path);

// Readers see the old content or the new, never a part.
void replace_file(const std::string& path, std::string_view data);

// Makes a file's content, or a directory's list, outlast a power cut.
void sync_path(const std::string& path);

// With its parents; the last one is private to this user.
void make_private_directory(const std::string& path);

// Keeps other processes from locking the directory until the result is destroyed.
Fd lock_directory(const std::string& path);

}  // namespace crossjack
