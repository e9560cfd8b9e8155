#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/units.h"

namespace crossjack::condor {

// An ad's attributes, by name in any letter case. Expressions are not evaluated, so they have no value.
class ClassAd {
 public:
  // `literal` is as the long form has it. Of a name that comes twice, the last counts.
  void set(std::string_view name, std::string_view literal);
  void set_text(std::string_view name, std::string text);
  void set_number(std::string_view name, double number);

  [[nodiscard]] bool empty() const { return values_.empty(); }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
  // A boolean is 0 or 1. No figure of a job's is negative or beyond 10^18, so those are unknown too.
  [[nodiscard]] Figure number(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name) const;

 private:
  struct Value {
    Figure number;
    std::string text;
  };
  [[nodiscard]] const Value* find(std::string_view name) const;

  std::unordered_map<std::string, Value> values_;
};

// Reads the output of -long, -json or -jsonl, or a history file, in pieces of any size. One of these may
// follow another.
class AdReader {
 public:
  static constexpr std::size_t largest_ad = 16 << 20;
  static constexpr std::size_t most_attributes = 100'000;
  static constexpr int deepest_nesting = 32;

  using OnAd = std::function<void(const ClassAd& ad, std::size_t line)>;
  using OnProblem = std::function<void(std::size_t line, std::string_view why)>;

  // A damaged ad is a problem, and the others are still read.
  AdReader(std::string source, OnAd on_ad, OnProblem on_problem)
      : source_(std::move(source)), on_ad_(std::move(on_ad)), on_problem_(std::move(on_problem)) {}

  // Throws an Error for an ad that is past a limit.
  void feed(std::string_view text);
  void finish();

 private:
  struct Attribute {
    std::string name;  // In lower case.
    std::string literal;
    std::size_t line = 0;
  };

  [[nodiscard]] std::size_t start_of_second_ad() const;
  void pass_on(std::size_t attributes);
  void take_line(std::string_view line);
  void take_json(char c);
  void end_long_ad();
  void end_json_ad();
  void grow(std::size_t bytes);

  std::string source_;
  OnAd on_ad_;
  OnProblem on_problem_;
  std::string pending_;                // A line of the long form, or an object in JSON.
  std::vector<Attribute> attributes_;  // Of the long form.
  bool has_cluster_id_ = false;
  std::size_t line_ = 1;
  std::size_t ad_line_ = 1;
  std::size_t ad_bytes_ = 0;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

// Whether the start of a file has the attributes of a job's ad.
bool starts_job_ads(std::string_view text);

}  // namespace crossjack::condor
