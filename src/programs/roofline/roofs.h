#pragma once

#include "collect/roofline/processor.h"
#include "model/roofline.h"

namespace crossjack::roofline {

// On one core, and then on all. They are kept in the user's cache for each model and set of caches, and
// measured, in some seconds, only if they are not there or `anew` is set.
std::vector<Roof> roofs_of(const Processor& processor, bool anew);

}  // namespace crossjack::roofline
