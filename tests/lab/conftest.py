import pytest
from slurm_lab import Lab, what_is_missing
from support import need


@pytest.fixture(scope="module")
def lab():
    """A cluster with the server running. A daemon that is left must end cleanly."""
    missing = what_is_missing()
    need(not missing, f"{missing} for the Slurm lab")
    with Lab() as started:
        started.start_server()
        yield started
        for host in sorted(started.daemons, reverse=True):
            assert started.stop(host, "TERM") == 0, started.log(host).read_text()
