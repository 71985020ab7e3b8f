"""Reads the model that a Python caller names."""

import os
from typing import Any

from treespec_lsp.checker import selector_for
from treespec_lsp.config import Config, StrPath
from treespec_lsp.selection.models import ReadSpecs, UnusableFileError, read_model
from treespec_lsp.text.inert import inert

_MOST_CAUSES = 5


def read_sound_model(path: StrPath, config: Config | dict[str, Any] | None) -> ReadSpecs:
    """Raises `OSError`, or a `ValueError` that names the file's faults."""
    try:
        return read_model(selector_for(config), os.fspath(path))
    except UnusableFileError as error:
        causes = [fault.message for fault in error.faults[:_MOST_CAUSES]]
        raise ValueError("\n".join(map(inert, [str(error), *causes]))) from None
