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
