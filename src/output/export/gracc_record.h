#pragma once

#include "output/export/usage_document.h"

namespace crossjack::views {

// A bundle is records between these.
inline constexpr std::string_view gracc_opening =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<RecordEnvelope>\n";
inline constexpr std::string_view gracc_closing = "</RecordEnvelope>\n";

// A JobUsageRecord of the Open Grid Forum, as GRACC reads it. It depends on nothing but its arguments, since
// GRACC tells a repeated record by its content.
std::string gracc_record(const UsageDocument& document, const Sender& sender);

}  // namespace crossjack::views
