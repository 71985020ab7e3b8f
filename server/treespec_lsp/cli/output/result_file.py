"""The file that `-o` names."""

import os
from collections.abc import Callable

from treespec_lsp.cli.output.terminal import CommandError
from treespec_lsp.files.atomic import write_atomically
from treespec_lsp.files.paths import path_key

STANDARD_OUTPUT = (None, "-", "/dev/stdout")
"""The values of `-o` that ask for printing."""


def write_result(path: str, text: str, kind: str, is_of_kind: Callable[[str], bool]) -> None:
    """Write `text` to a new or empty file, or over an earlier result. Raises `CommandError`.

    Args:
        kind: What `text` is, such as "a single spec".
        is_of_kind: Whether the file at a path is that too.
    """
    if path_key(path) == path_key(os.devnull):
        return
    try:
        if os.path.isfile(path) and os.path.getsize(path) and not is_of_kind(path):
            raise CommandError(
                f"{path} exists and is not {kind}, so it was left as it is; "
                "write to another file, or delete this one first"
            )
        write_atomically(path, text.encode())
    except OSError as error:
        raise CommandError(f"{path}: cannot write: {error.strerror}") from None
