import sys

import pytest

from treespec_core import _leaf_meta, _registry


@pytest.fixture(autouse=True)
def restored_registry():
    """Takes back whatever a test registers or re-exports."""
    tables = (_registry._by_class, _registry._by_name, _leaf_meta._declared)
    saved = [dict(table) for table in tables]
    modules = set(sys.modules)
    yield
    for table, content in zip(tables, saved, strict=True):
        table.clear()
        table.update(content)
    _registry._tables.clear()
    for name in set(sys.modules) - modules:
        if name.endswith("pytree") and sys.modules[name].__spec__ is None:
            del sys.modules[name]
