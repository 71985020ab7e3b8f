import pytest

from tests.features.marked import SHOP


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    (root / "shop.py").write_bytes(SHOP.encode())
    return root
