#pragma once

#include <string>

namespace crossjack {

// Throws an Error, with the command that mends it, if the file's mode lets anyone read or change it.
void refuse_if_all_can_read(const std::string& path);

// The content of a file that holds a key, a password or a token. Throws as above, and as read_file does.
std::string read_secret_file(const std::string& path);
// The same, without the blanks and line ends around it.
std::string read_secret_line(const std::string& path);

}  // namespace crossjack
