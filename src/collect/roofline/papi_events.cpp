#include "collect/roofline/papi_events.h"

#include "base/error.h"
#include "base/text.h"

namespace crossjack::roofline {
namespace {

constexpr Counts one_line{.bytes = 64};

// These count a multiply-add twice by themselves.
EventSet intel(std::vector<std::string> pmus, int widest_bits) {
  EventSet set{std::move(pmus), {{"LONGEST_LAT_CACHE:MISS", one_line}}, true, true};
  for (const auto& [precision, bits] : {std::pair("DOUBLE", 64), std::pair("SINGLE", 32)}) {
    const double single = bits == 32 ? 1 : 0;
    set.events.push_back(
        {fmt::format("FP_ARITH_INST_RETIRED:SCALAR_{}", precision), {.flops = 1, .single_flops = single}});
    for (int width = 128; width <= widest_bits; width *= 2) {
      const double lanes = static_cast<double>(width) / bits;
      set.events.push_back({fmt::format("FP_ARITH_INST_RETIRED:{}B_PACKED_{}", width, precision),
                            {.flops = lanes, .single_flops = single * lanes, .vector_flops = lanes}});
    }
  }
  return set;
}

// A line from memory either fills the first cache at once, or is prefetched into the second.
EventSet zen(const char* pmu, std::initializer_list<const char*> fills) {
  EventSet set{{pmu}, {{"RETIRED_SSE_AVX_FLOPS:ANY", {.flops = 1}}}};
  for (const char* fill : fills) set.events.push_back({fill, one_line});
  return set;
}

}  // namespace

std::vector<EventSet> known_event_sets() {
  return {
      intel({"skx", "clx", "icl", "icx", "spr"}, 512), intel({"bdw", "bdw_ep"}, 256),
      zen("amd64_fam19h_zen4", {"ANY_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR",
                                "L2_PREFETCH_MISS_L3:L2_STREAM:L2_NEXT_LINE:L2_UP_DOWN:L2_BURST:L2_STRIDE"}),
      zen("amd64_fam19h_zen3",
          {"ANY_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT", "L2_PREFETCH_MISS_L3:L2_HW_PREFETCHER"}),
      zen("amd64_fam17h_zen2", {"DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM",
                                "HARDWARE_PREFETCH_DATA_CACHE_FILLS:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM",
                                "L2_PREFETCH_MISS_L3:ANY"})};
}

EventSet typed_event_set(std::string_view flop_events, std::string_view byte_events) {
  EventSet set;
  for (const auto& [list, figure] :
       {std::pair(flop_events, &Counts::flops), std::pair(byte_events, &Counts::bytes)})
    for (auto item : split(list, ',')) {
      Event& event = set.events.emplace_back(Event{std::string(trim(take_until(item, '*')))});
      event.each.*figure = item.empty() ? 1 : to_number<double>(trim(item)).value_or(0);
      if (event.name.empty() || event.each.*figure <= 0)
        throw UsageError("events are listed as NAME or NAME*WEIGHT, with commas between, not as '{}'", list);
    }
  return set;
}

}  // namespace crossjack::roofline
