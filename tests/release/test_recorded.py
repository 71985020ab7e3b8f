"""No output changes by accident. `recorded.py` says how to accept a change."""

import pytest

from tests.platforms import IS_WINDOWS
from tests.release.recorded import COMMANDS, RECORDS, record


def lines_of(transcript):
    """Windows prints some paths with backslashes."""
    return (transcript.replace("\\", "/") if IS_WINDOWS else transcript).splitlines()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_prints_what_was_recorded(command, tmp_path):
    recorded = (RECORDS / f"{command}.txt").read_text("utf-8")

    assert lines_of(record(command, tmp_path.resolve())) == lines_of(recorded)
