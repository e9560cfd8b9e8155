#pragma once

#include <string>
#include <string_view>

namespace crossjack::alerts {

// Readers see the old content or the new, even after a power cut. A link at `path` is replaced, and not
// followed. The umask applies to `mode`. Throws an Error.
void replace_durably(const std::string& path, std::string_view content, int mode);

}  // namespace crossjack::alerts
