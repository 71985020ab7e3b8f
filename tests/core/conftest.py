import sys

import pytest

from treespec_core._model import registry
from treespec_core._ops import leaf_meta


@pytest.fixture(autouse=True)
def restored_registry():
    """Takes back whatever a test registers or re-exports."""
    tables = (registry._by_class, registry._by_name, leaf_meta._declared)
    saved = [dict(table) for table in tables]
    modules = set(sys.modules)
    yield
    for table, content in zip(tables, saved, strict=True):
        table.clear()
        table.update(content)
    registry._tables.clear()
    for name in set(sys.modules) - modules:
        if name.endswith("pytree") and sys.modules[name].__spec__ is None:
            del sys.modules[name]
