"""Applies the safe fixes to a text."""

from treespec_lsp.analysis.analyse import analyse
from treespec_lsp.diagnostics import details_of
from treespec_lsp.formats.code.python_files import is_python
from treespec_lsp.formats.common.records import Document
from treespec_lsp.formats.texts import read_text
from treespec_lsp.project_cache.project import Project
from treespec_lsp.text.edits import TextEdit, apply_edits

_MOST_PASSES = 8


def fixed_text(document: Document, project: Project) -> tuple[str, int]:
    """The text with every safe fix applied, and how many that was.

    Python, a member of an archive, and a text that could not be decoded faithfully are left alone.
    """
    text, applied = document.text, 0
    if document.member is not None or document.contents.obstacles or is_python(document.path):
        return text, applied
    for _ in range(_MOST_PASSES):  # One fix may bring another fault to light.
        analysis = analyse(document, project, with_types=False, limit=None)
        edits = (edit for each in analysis.diagnostics for edit in details_of(each).edits)
        text, done = apply_edits(text, [TextEdit(it.span, it.text) for it in edits if it.is_safe])
        if not done:
            break
        applied += done
        document = read_text(document.path, text, named=True)
    return text, applied
