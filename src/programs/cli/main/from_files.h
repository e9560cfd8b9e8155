#pragma once

#include <string>
#include <vector>

namespace crossjack {

// A shell turns `--from *.txt` into several words, and a job's id or a script may come after them. This puts
// "--from" before each further file. `words` start with the program's name.
std::vector<std::string> with_from_before_each_file(std::vector<std::string> words);

}  // namespace crossjack
