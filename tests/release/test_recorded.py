"""No output changes by accident. `recorded.py` says how to accept a change."""

import os

import pytest

from tests.release.recorded import COMMANDS, RECORDS, record


@pytest.mark.skipif(os.sep != "/", reason="the records have paths with forward slashes")
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_prints_what_was_recorded(command, tmp_path):
    recorded = (RECORDS / f"{command}.txt").read_text("utf-8")

    assert record(command, tmp_path.resolve()).splitlines() == recorded.splitlines()
