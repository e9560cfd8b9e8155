#pragma once

#include "model/json/mapping.h"
#include "output/html/roofline_svg.h"

namespace crossjack::views {

template <>
struct Keys<Roof> {
  static void list(auto& key, auto& roof) {
    key("name", roof.name);
    key("kind", roof.kind);
    key.whole("cores", roof.cores);
    key("per_second", roof.per_second);
  }
};

template <>
struct Keys<RooflinePoint> {
  static void list(auto& key, auto& point) {
    key("name", point.name);
    key("kind", point.kind);
    key.whole("flops", point.flops);
    key.whole("bytes", point.bytes);
    key("seconds", point.seconds);
    key("cpus_busy", point.cpus_busy);
    key("single_share", point.single_share);
    key("vector_share", point.vector_share);
    key("arithmetic_share", point.arithmetic_share);
    key.whole("calls", point.calls);
    key("peak_flops_per_second", point.peak_flops_per_second);
    key("peak_bytes_per_second", point.peak_bytes_per_second);
    key("flops_per_second", point.flops_per_second);
    key("flops_per_byte", point.flops_per_byte);
    key("ridge_flops_per_byte", point.ridge_flops_per_byte);
    key("attainable_flops_per_second", point.attainable_flops_per_second);
    key("share_of_attainable", point.share_of_attainable);
    key("bound", point.bound);
  }
};

template <>
struct Keys<Roofline> {
  static void list(auto& key, auto& roofline) {
    key("subject", roofline.subject);
    key("machine", roofline.machine);
    key("method", roofline.method);
    key("derived", roofline.derived);
    key("verdict", roofline.verdict);
    key("advice", roofline.advice);
    key("notes", roofline.notes);
    key("roofs", roofline.roofs);
    key("points", roofline.points);
    if constexpr (std::is_same_v<decltype(key), JsonWriter&>) key.charted("svg", roofline_svg(roofline));
  }
};

}  // namespace crossjack::views
