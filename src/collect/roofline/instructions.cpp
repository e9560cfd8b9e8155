#include "collect/roofline/instructions.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace crossjack::roofline {
namespace {

struct Arithmetic {
  double for_each_lane = 0;
  double lanes = 1;
  bool single = false;
};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

// "vfmadd231pd": packed or scalar, in single or double precision.
Arithmetic arithmetic_of_x86(std::string_view name, std::string_view operands) {
  if (name.ends_with('p') && name.starts_with('f')) name.remove_suffix(1);
  if (is_one_of(name, {"fadd", "fsub", "fsubr", "fmul", "fdiv", "fdivr", "fsqrt"})) return {1};
  name = after_prefix(name, "v").value_or(name);
  const auto form = name.substr(name.size() - std::min<std::size_t>(name.size(), 2));
  if (!is_one_of(form, {"ss", "sd", "ps", "pd"})) return {};
  name.remove_suffix(2);
  const bool is_fused = name.starts_with("fm") || name.starts_with("fnm") || name == "dp";
  if (!is_fused && !is_one_of(name, {"add", "sub", "mul", "div", "sqrt", "min", "max", "addsub", "hadd",
                                     "hsub", "rcp", "rsqrt"}))
    return {};
  const bool single = form[1] == 's';
  const double bytes = operands.starts_with("zmm") ? 64 : operands.starts_with("ymm") ? 32 : 16;
  return {is_fused ? 2.0 : 1.0, form[0] == 's' ? 1 : bytes / (single ? 4 : 8), single};
}

// "fmla v0.2d, ...", "fadd s0, ...".
Arithmetic arithmetic_of_arm(std::string_view name, std::string_view operands) {
  const bool is_fused = is_one_of(name, {"fmla", "fmls", "fmadd", "fmsub", "fnmadd", "fnmsub"});
  if (!is_fused && !is_one_of(name, {"fadd", "faddp", "fsub", "fmul", "fnmul", "fdiv", "fsqrt", "fmin",
                                     "fmax", "fminnm", "fmaxnm", "fabd", "frecpe", "frsqrte"}))
    return {};
  auto shape = take_until(operands, ',');
  const auto target = take_until(shape, '.');
  if (shape.empty()) return {is_fused ? 2.0 : 1.0, 1, !target.starts_with('d')};
  return {is_fused ? 2.0 : 1.0, to_number<double>(shape.substr(0, shape.size() - 1)).value_or(1),
          !shape.ends_with('d')};
}

bool names_an_arm_register(std::string_view operands) {
  return operands.size() > 1 && std::string_view("vdsh").find(operands[0]) != std::string_view::npos &&
         is_digit(operands[1]);
}

}  // namespace

Counts counts_of_instruction(std::string_view mnemonic, std::string_view operands) {
  const auto [each, lanes, single] =
      (names_an_arm_register(operands) ? arithmetic_of_arm : arithmetic_of_x86)(mnemonic, operands);
  const double flops = each * lanes;
  return {.flops = flops,
          .single_flops = single ? flops : 0,
          .vector_flops = lanes > 1 ? flops : 0,
          .instructions = 1,
          .arithmetic_instructions = flops > 0 ? 1.0 : 0.0};
}

ObjectCode::ObjectCode(const std::string& path)
    : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  Elf64_Ehdr header{};
  if (::pread(file_.get(), &header, sizeof header, 0) != sizeof header ||
      header.e_ident[EI_CLASS] != ELFCLASS64)
    return;
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    const auto place = static_cast<off_t>(header.e_phoff + i * header.e_phentsize);
    if (::pread(file_.get(), &segment, sizeof segment, place) == sizeof segment && segment.p_type == PT_LOAD)
      segments_.push_back({segment.p_vaddr, segment.p_offset, segment.p_filesz});
  }
  if (header.e_machine == EM_X86_64) ::cs_open(CS_ARCH_X86, CS_MODE_64, &decoder_);
  if (header.e_machine == EM_AARCH64) ::cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &decoder_);
}

ObjectCode::~ObjectCode() { ::cs_close(&decoder_); }

std::optional<ObjectCode::Instruction> ObjectCode::decode(std::uint64_t address) const {
  const auto segment = std::ranges::find_if(
      segments_, [&](const Segment& each) { return address - each.address < each.size; });
  if (segment == segments_.end() || decoder_ == 0) return std::nullopt;
  const std::uint64_t offset = segment->offset + address - segment->address;
  std::array<std::uint8_t, 16> bytes{};
  const ssize_t size = ::pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  cs_insn* found = nullptr;
  if (size <= 0 ||
      ::cs_disasm(decoder_, bytes.data(), static_cast<std::size_t>(size), address, 1, &found) != 1)
    return std::nullopt;
  const Instruction instruction{offset, counts_of_instruction(found->mnemonic, found->op_str)};
  ::cs_free(found, 1);
  return instruction;
}

const std::optional<ObjectCode::Instruction>& ObjectCode::at(std::uint64_t address) {
  const auto [known, is_new] = decoded_.try_emplace(address);
  if (is_new) known->second = decode(address);
  return known->second;
}

}  // namespace crossjack::roofline
