"""The lint that keeps includes running one way between the rooms of src/."""

import pytest
from support import REPOSITORY, run


@pytest.mark.parametrize(
    "source, header, is_allowed",
    [
        ("output/text", "model/report.h", True),
        ("programs/cli", "programs/common/site/reporter.h", True),
        ("model", "output/escapes.h", False),
        ("analysis/report", "schedulers/slurm/node/conf.h", False),
        ("programs/cli", "programs/server/api.h", False),
        ("base/os", "base/../model/run.h", False),
    ],
)
def test_an_include_against_the_flow_is_named(tmp_path, source, header, is_allowed):
    for folder in (source, *(room.name for room in (REPOSITORY / "src").iterdir() if room.is_dir())):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / source / "new.cpp").write_text(f'#include "{header}"\n')
    result = run(REPOSITORY / "scripts/check-includes", tmp_path)
    assert (result.returncode, f"{source}/new.cpp:1" in result.stdout) == ((0, False) if is_allowed else (1, True))


@pytest.mark.parametrize(
    "source, line, is_allowed",
    [
        ("analysis/findings", 'fix = "#SBATCH --mem=1G";', False),
        ("output/text", "if (job.scheduler == &condor::dialect) return;", False),
        ("analysis/report", "++seconds;  // Slurm rounds down.", True),
        ("output/compat", 'print("sacct");', True),
    ],
)
def test_a_rule_or_view_that_names_a_scheduler_is_named(tmp_path, source, line, is_allowed):
    for folder in (source, *(room.name for room in (REPOSITORY / "src").iterdir() if room.is_dir())):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / source / "new.cpp").write_text(line + "\n")
    assert (run(REPOSITORY / "scripts/check-includes", tmp_path).returncode == 0) == is_allowed
