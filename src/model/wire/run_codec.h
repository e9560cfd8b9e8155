#pragma once

#include <string>
#include <string_view>

#include "model/run.h"

namespace crossjack::wire {

std::string encode_run(const Run& run);
Run decode_run(std::string_view bytes);

}  // namespace crossjack::wire
