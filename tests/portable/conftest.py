import pytest
from bare_root import BareRoot, unpack_archive


@pytest.fixture
def root(tmp_path):
    return BareRoot(tmp_path / "root")


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    return unpack_archive(tmp_path_factory.mktemp("unpacked"))
