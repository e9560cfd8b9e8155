#include "schedulers/slurm/columns.h"

#include <algorithm>

#include "base/text.h"
#include "base/times.h"
#include "schedulers/slurm/fields.h"

namespace crossjack::slurm {
namespace {

bool is_tres(std::string_view text) {
  std::vector<std::string_view> names;
  names.reserve(8);
  while (!text.empty()) {
    auto entry = take_until(text, ',');
    names.push_back(take_until(entry, '='));
    if (entry.empty()) return false;
  }
  std::ranges::sort(names);
  return std::ranges::adjacent_find(names) == names.end();
}

bool is_list(std::string_view text) {
  return !text.starts_with(',') && !text.ends_with(',') && text.find('=') == std::string_view::npos &&
         std::ranges::count(text, '[') == std::ranges::count(text, ']');
}

bool is_time(std::string_view text) {
  return TimeReader(DateOrder::day_first).read(text) || TimeReader(DateOrder::month_first).read(text);
}

}  // namespace

std::optional<Column> Column::named(std::string_view name) {
  constexpr std::size_t longest_name = 64;
  std::string plain = to_lower(trim(take_until(name, '%')).substr(0, longest_name));
  std::erase_if(plain, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  for (Column column; column.index_ < column_table.size(); ++column.index_)
    if (column->name.size() == plain.size() && to_lower(column->name) == plain) return column;
  return std::nullopt;
}

std::string_view sacct_field(std::string_view name) {
  // In sacct's order. Where a later release gave an abbreviation to a new field, the older one keeps it.
  std::string_view fields =
      "Account AdminComment AllocCPUS AllocNodes AllocTRES AssocID AveCPU AveCPUFreq AveDiskRead "
      "AveDiskWrite AvePages AveRSS AveVMSize BlockID Cluster Comment Constraints ConsumedEnergy "
      "ConsumedEnergyRaw Container CPUTime CPUTimeRAW DBIndex DerivedExitCode Elapsed ElapsedRaw Eligible "
      "End ExitCode Exclusive Extra Flags FailedNode GID Group JobID JobIDRaw JobName Layout Licenses "
      "MaxDiskRead MaxDiskReadNode MaxDiskReadTask MaxDiskWrite MaxDiskWriteNode MaxDiskWriteTask MaxPages "
      "MaxPagesNode MaxPagesTask MaxRSS MaxRSSNode MaxRSSTask MaxVMSize MaxVMSizeNode MaxVMSizeTask "
      "McsLabel MinCPU MinCPUNode MinCPUTask NCPUS NNodes NodeList NTasks OriginalSLUID OverSubscribe "
      "Partition Planned PlannedCPU PlannedCPURAW Priority QOS QOSRAW QOSREQ Reason ReqCPUFreq "
      "ReqCPUFreqGov ReqCPUFreqMax ReqCPUFreqMin ReqCPUS ReqMem ReqNodes ReqTRES ReqReservation Reservation "
      "ReservationId Reserved Restarts ResvCPU ResvCPURAW Start State StdErr StdIn StdOut SegmentSize SLUID "
      "Submit SubmitLine Suspended SystemComment SystemCPU Timelimit TimelimitRaw TotalCPU TRESUsageInAve "
      "TRESUsageInMax TRESUsageInMaxNode TRESUsageInMaxTask TRESUsageInMin TRESUsageInMinNode "
      "TRESUsageInMinTask TRESUsageInTot TRESUsageOutAve TRESUsageOutMax TRESUsageOutMaxNode "
      "TRESUsageOutMaxTask TRESUsageOutMin TRESUsageOutMinNode TRESUsageOutMinTask TRESUsageOutTot UID User "
      "UserCPU WCKey WCKeyID WorkDir AllocGRES ReqGRES ";
  const std::string start = to_lower(trim(take_until(name, '%')));
  if (start.empty()) return {};
  auto field = take_word(fields);
  while (!field.empty() && !to_lower(field).starts_with(start)) field = take_word(fields);
  return field;
}

bool has_shape(std::string_view text, Shape shape) {
  if (shape == Shape::text || shape == Shape::comment) return true;
  if (text.find('\n') != std::string_view::npos) return false;
  text = trim(text);
  if (shape == Shape::id) return is_record_id(text);
  if (is_no_value(text)) return shape != Shape::state;
  if (shape != Shape::state && shape != Shape::exit_code && is_unset_number(text)) return true;
  switch (shape) {
    case Shape::count:
      return parse_count(text).has_value();
    case Shape::size:
      return parse_requested_memory(text).has_value();
    case Shape::duration:
      return parse_duration(text).has_value();
    case Shape::time:
      return is_time(text);
    case Shape::state:
      return !state_name_in(text).empty();
    case Shape::exit_code:
      return parse_exit_code(text).has_value();
    case Shape::list:
      return is_list(text);
    case Shape::tres:
      return !text.ends_with(',') && is_tres(text);
    default:
      return true;
  }
}

}  // namespace crossjack::slurm
