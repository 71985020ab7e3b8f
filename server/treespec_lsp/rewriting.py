"""Changes files: applies safe fixes, and replaces a file whole or not at all."""

import os
from collections.abc import Iterable

from treespec_lsp.analysis import analyse
from treespec_lsp.diagnostics import Edit, details_of
from treespec_lsp.project import Project
from treespec_lsp.sources import read_text
from treespec_lsp.sources.records import Document

_MOST_PASSES = 8


def fixed_text(document: Document, project: Project) -> tuple[str, int]:
    """The text with every safe fix applied, and how many that was.

    A member of an archive, and a text that could not be decoded faithfully, are left alone.
    """
    text, applied = document.text, 0
    if document.member is not None or document.contents.obstacles:
        return text, applied
    for _ in range(_MOST_PASSES):  # One fix may bring another fault to light.
        analysis = analyse(document, project, with_types=False, limit=None)
        edits = (edit for each in analysis.diagnostics for edit in details_of(each).edits)
        text, done = apply_edits(text, [edit for edit in edits if edit.is_safe])
        if not done:
            break
        applied += done
        document = read_text(document.path, text, named=True)
    return text, applied


def apply_edits(text: str, edits: Iterable[Edit]) -> tuple[str, int]:
    """Apply those of `edits` that do not overlap an earlier one. Gives their number too."""
    pieces, offset = [], 0
    for edit in sorted(edits, key=lambda edit: edit.span):
        if edit.span.start >= offset:
            pieces += [text[offset : edit.span.start], edit.text]
            offset = edit.span.end
    return "".join([*pieces, text[offset:]]), len(pieces) // 2


def write_atomically(path: str, data: bytes) -> None:
    """Replace or create a file. It keeps its mode, and a link to it stays a link."""
    path = os.path.realpath(path)
    try:
        original = os.stat(path)
    except FileNotFoundError:
        original = None
    if original and not os.path.isfile(path):
        raise OSError(0, "it is not a regular file")
    temporary = os.path.join(os.path.dirname(path), f".treespec-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as stream:
            if original:
                os.chmod(temporary, original.st_mode)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, path)
    finally:
        if os.path.lexists(temporary):
            os.remove(temporary)
