"""Finds two printed treespecs in a log, and makes serialized ones of them. Nothing is run."""

import re

from treespec_lsp.contract.model import Contract
from treespec_lsp.sources.logs import jax_repr, torch_repr
from treespec_lsp.sources.logs.scanner import PrintedSpecError
from treespec_lsp.sources.texts import read_text
from treespec_lsp.specs.located import locate_specs

__all__ = ["PrintedSpecError", "specs_in_log"]

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def specs_in_log(log: str) -> tuple[Contract, Contract]:
    """The expected and the actual structure. Raises `PrintedSpecError`."""
    log = _COLOUR.sub("", log)
    texts = torch_repr.find_pair(log) or jax_repr.find_pair(log)
    if texts is None:
        raise PrintedSpecError(
            'found neither torch\'s "Trying to flatten user inputs" error nor two PyTreeDef(...)'
        )
    expected, actual = (locate_specs(read_text("log.treespec", text))[0] for text in texts)
    if not (expected.is_valid and actual.is_valid):
        raise PrintedSpecError("a printed structure has more or fewer keys than children")
    return expected.contract, actual.contract
