"""Reads the errors that people paste, and the structures printed in them. Nothing is run.

`streams` cleans a log, `errors` finds a row of `wordings` in it, `notations` reads the structures,
and `differences` compares them.
"""

from treespec_lsp.contract.compare import Comparison
from treespec_lsp.sources.logs.differences import compare_sides
from treespec_lsp.sources.logs.errors import find_error
from treespec_lsp.sources.logs.scanner import LogError

__all__ = ["LogError", "compare_log"]


def compare_log(log: str) -> Comparison:
    """How the found structure of the log's error differs from the expected. Raises `LogError`."""
    if (error := find_error(log, with_structures=True)) is None:
        raise LogError("found neither an error that prints two structures nor two printed ones")
    return compare_sides(error)
