#pragma once

namespace crossjack::roofline {

struct Counts {
  double flops = 0;
  double bytes = 0;
  double single_flops = 0;  // Each of these is a part of `flops`, where the method tells.
  double vector_flops = 0;
  double instructions = 0;
  double arithmetic_instructions = 0;

  void add(const Counts& more, double times = 1) {
    for (const auto figure : {&Counts::flops, &Counts::bytes, &Counts::single_flops, &Counts::vector_flops,
                              &Counts::instructions, &Counts::arithmetic_instructions})
      this->*figure += times * more.*figure;
  }
};

}  // namespace crossjack::roofline
