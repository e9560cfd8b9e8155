#pragma once

#include <string_view>

// The attributes by which jobs are told apart and charged, and how a schedd can keep owners from editing
// them. deploy/htcondor/50-crossjack-schedd.conf has the same lists.

namespace crossjack::condor {

// Nothing in HTCondor changes these after submission.
inline constexpr std::string_view immutable_attributes = "QDate GlobalJobId JobUniverse";

// The schedd and admins can still set these. The shadow and DAGMan act as the job's owner, so what they write
// must stay out: with RemoteUserCpu or CpusProvisioned here, jobs lose those figures.
inline constexpr std::string_view protected_attributes =
    "AccountingGroup AcctGroup AcctGroupUser ProjectName DAGManJobId WantParallelScheduling MachineAttrCpus0 "
    "JobStartDate JobCurrentStartDate JobLastStartDate ShadowBday JobFinishedHookDone RemoteWallClockTime "
    "LastRemoteWallClockTime NumShadowStarts JobRunCount";

}  // namespace crossjack::condor
