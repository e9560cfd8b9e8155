#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schedulers/htcondor/class_ad.h"

namespace crossjack::condor {

// Reads the output of -af:h, with blanks, tabs or commas between its values, in pieces of any size. Each row
// is an ad.
class AdTable {
 public:
  // `names` are for a table without a header.
  AdTable(std::string source, std::vector<std::string> names, AdReader::OnAd on_ad,
          AdReader::OnProblem on_problem);

  // Whether these are HTCondor's attributes, with a job's id among them.
  static bool names_a_job(const std::vector<std::string>& names);
  static bool is_header(std::string_view line);

  // Throws an Error for a line that is past the limit of an ad.
  void feed(std::string_view text);
  void finish() { take_line(); }

 private:
  void take_line();

  std::string source_;
  std::vector<std::string> names_;
  AdReader::OnAd on_ad_;
  AdReader::OnProblem on_problem_;
  char separator_ = 0;  // Zero until a header shows it.
  std::string line_;
  std::size_t lines_ = 0;
};

// Whether the line shows other output of HTCondor's: a table for people, XML, or a job's log.
bool is_other_output(std::string_view line);

}  // namespace crossjack::condor
