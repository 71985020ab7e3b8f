import logging

import pytest


@pytest.fixture(autouse=True)
def no_fault_of_the_interpreter(caplog):
    """The interpreter logs its own faults and goes on, which must not hide them from a test."""
    caplog.set_level(logging.INFO, "treespec_lsp.pysource")
    yield
    assert [record.exc_text for record in caplog.get_records("call") if record.exc_info] == []
