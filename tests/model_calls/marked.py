"""Python code in which each range that has to be flagged stands between « and »."""

import re

from treespec_lsp import check
from treespec_lsp.diagnostics import details_of
from treespec_lsp.formats.code.python_files import Code, python_document
from treespec_lsp.model_calls.script import Script
from treespec_lsp.project_cache.project import Project
from treespec_lsp.settings import SettingsFinder
from treespec_lsp.text.edits import TextEdit, apply_edits


def unmarked(text):
    return re.sub("[«»]", "", text)


def marked_by_check(path):
    """The file's text with the ranges of its diagnostics marked, and those diagnostics."""
    found = check(path).diagnostics
    text = path.read_bytes().decode()
    spans = [details_of(each).span for each in found]
    edits = [TextEdit(it, f"«{text[it.start : it.end]}»") for it in spans]
    return apply_edits(text, edits)[0], found


def script_of(path):
    """As the server has it when the file is open."""
    text = path.read_bytes().decode()
    project = Project(SettingsFinder(path.parent).config_for(path.parent))
    return Script(python_document(str(path), text, Code(text, None, True)), project)


def apply_fix(path, diagnostic):
    """Gives whether there was one."""
    details = details_of(diagnostic)
    if fix := details.source_fix:
        path = fix.path or path
        edits = fix.edits(path.read_bytes().decode())
    else:
        edits = [TextEdit(it.span, it.text) for it in details.edits[:1]]
    path.write_bytes(apply_edits(path.read_bytes().decode(), edits)[0].encode())
    return bool(edits)
