#pragma once

#include <string>
#include <string_view>

#include "base/units.h"
#include "model/job_state.h"

// The values in sacct's columns, as sacct prints them and as spreadsheets save them again. Text that is
// not such a value gives nothing.

namespace crossjack::slurm {

// "", "Unknown", "UNLIMITED" and the other ways to say that there is none.
bool is_no_value(std::string_view text);

// Slurm's NO_VAL or INFINITE, of 32 or 64 bits, where sacct has printed it as a count, size, duration or
// time: "4294967294", "18446744073709551616.00M", "16?", "49710-06:28:14". A time of zero is such a mark too.
bool is_unset_number(std::string_view text);

// "47", "40_7", "40_[5-9%2]" or "42+1", with or without a step such as ".batch".
bool is_record_id(std::string_view text);

// "1440", "1,440", "1440.0" or "1.41K".
Figure parse_count(std::string_view text);

// "[DD-]HH:MM:SS", "MM:SS[.mmm]", "DD-HH[:MM]" or "2 days, 3:00:00".
Figure parse_duration(std::string_view text);

// As parse_size, and with a decimal comma or grouped digits.
Figure parse_memory(std::string_view text, Bytes bare_unit);

// In capitals and in full: "cancelled by 1000", "CANCELLED+" and "CA" are all CANCELLED. Empty for no state.
std::string state_name_in(std::string_view text);
inline JobState parse_state(std::string_view text) { return state_named(state_name_in(text)); }
bool is_known_state(std::string_view state);
bool has_ended(JobState state);

struct ExitCode {
  double status = 0;
  Figure signal;
};
std::optional<ExitCode> parse_exit_code(std::string_view text);

// One entry of a list such as "cpu=2,mem=256M"; empty if it is not there.
std::string_view tres_entry(std::string_view tres, std::string_view name);

// GPUs may be listed in total, by type, or both ways. Unknown if the list is empty.
Figure count_gpus(std::string_view tres);
// The "a100" of "gres/gpu:a100=2", unless there are several.
std::string_view gpu_type_in(std::string_view tres);

// ReqMem. Before Slurm 21.08 it ends in "c" for each CPU or "n" for each node.
struct RequestedMemory {
  enum class Per { job, node, cpu };

  Bytes bytes = 0;  // Zero asks for all of a node, whatever that is.
  Per per = Per::job;

  [[nodiscard]] Figure total(Figure cpus, Figure nodes) const;
};
std::optional<RequestedMemory> parse_requested_memory(std::string_view text);

}  // namespace crossjack::slurm
