#pragma once

#include <string>
#include <string_view>

namespace crossjack::condor {

// Keeps the tools' JSON within AdReader's limits, which any job's owner could otherwise break for everyone.
// Within an ad, lists and nested ads become null, and long strings are cut.
class FlatJson {
 public:
  // The text may come in pieces of any size.
  std::string pass(std::string_view text);
  // Whether condor_history has said, since the last call, that it skipped a damaged ad.
  bool take_warning();

 private:
  bool keeps_in_string(char c);

  int depth_ = 0;  // 1 within an ad.
  bool in_string_ = false;
  bool escaped_ = false;
  bool is_cut_ = false;
  bool warned_ = false;
  std::size_t length_ = 0;
  std::size_t last_escape_ = 0;
};

}  // namespace crossjack::condor
