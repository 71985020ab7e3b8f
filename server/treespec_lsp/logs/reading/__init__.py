"""Reads the errors that people paste, and the structures printed in them. Nothing is run.

`excerpt` reads a log, `streams` cleans it, `errors` finds a row of `wordings` in it, `notations`
reads the structures, and `differences` compares them.
"""

from dataclasses import replace

from treespec_lsp.contract.compare import Comparison
from treespec_lsp.formats.common.records import Document, Obstacle, blocked, lone_tree, without_text
from treespec_lsp.logs.reading.differences import compare_sides
from treespec_lsp.logs.reading.errors import find_error, find_structures
from treespec_lsp.logs.reading.excerpt import read_excerpt
from treespec_lsp.logs.reading.scanner import LogError

__all__ = ["LogError", "compare_log", "log_document", "read_excerpt"]


def compare_log(log: str) -> Comparison:
    """How the found structure of the log's error differs from the expected. Raises `LogError`."""
    if (error := find_error(log, with_structures=True)) is None:
        raise LogError("found neither an error that prints two structures nor two printed ones")
    return compare_sides(error)


def log_document(path: str, log: str) -> Document | None:
    """The structures that a log prints, as its specs; `None` if it prints none."""
    try:
        structures = find_structures(log)
    except LogError as error:
        return blocked(path, None, Obstacle("unreadable", str(error), "paste the whole error"))
    contracts = [replace(printed.contract, name=name) for name, printed in structures.items()]
    programs = [lone_tree(contract, "log") for contract in contracts]
    return without_text(path, programs) if programs else None
