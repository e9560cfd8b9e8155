#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace crossjack::slurm {

// The #SBATCH lines of a script. As for sbatch, only those before its first command count, and the last
// value of an option wins.
class BatchScript {
 public:
  static constexpr std::size_t largest = 4 << 20;  // Slurm's own limit.

  explicit BatchScript(std::string_view text);

  // By their long names.
  [[nodiscard]] std::map<std::string, std::string> options() const;
  [[nodiscard]] bool is_heterogeneous() const;

  // Changes the value in place, however the option is spelt, or else adds a line.
  void set(const std::string& name, const std::string& value);

  // Each with its line ending.
  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }

 private:
  // Where the first command is.
  [[nodiscard]] std::size_t head_end() const;

  std::vector<std::string> lines_;
};

}  // namespace crossjack::slurm
