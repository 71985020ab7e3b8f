"""A command line that does not start with a command."""

import pytest


@pytest.mark.parametrize(
    "line", ["", "chek", "--", "-x check", "-- check", "-- check a.json", "-- check --help"]
)
def test_it_gets_the_usage_and_an_error(treespec, line):
    status, out, err = treespec(*line.split())

    assert (status, out) == (2, "")
    assert err.startswith("usage: treespec ")
    assert "treespec: error: " in err
