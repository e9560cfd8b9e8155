#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/os/fd.h"
#include "collect/roofline/counts.h"

namespace crossjack::roofline {

// What one x86-64 or Arm instruction, as a disassembler writes it, counts for. A multiply-add is two FLOPs,
// and every other sum, product, quotient, root, minimum or maximum is one, for each lane.
Counts counts_of_instruction(std::string_view mnemonic, std::string_view operands);

// The code of a program or library for this machine.
class ObjectCode {
 public:
  explicit ObjectCode(const std::string& path);
  ObjectCode(const ObjectCode&) = delete;
  ObjectCode& operator=(const ObjectCode&) = delete;
  ~ObjectCode();

  struct Instruction {
    std::uint64_t offset = 0;  // In the file.
    Counts counts;
  };
  // At an address as it was linked. Nothing if it cannot be read or decoded.
  const std::optional<Instruction>& at(std::uint64_t address);

 private:
  struct Segment {
    std::uint64_t address;
    std::uint64_t offset;
    std::uint64_t size;
  };

  [[nodiscard]] std::optional<Instruction> decode(std::uint64_t address) const;

  Fd file_;
  std::size_t decoder_ = 0;
  std::vector<Segment> segments_;
  std::map<std::uint64_t, std::optional<Instruction>> decoded_;
};

}  // namespace crossjack::roofline
