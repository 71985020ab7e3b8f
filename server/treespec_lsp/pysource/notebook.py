"""Turns the cells of a Jupyter notebook into the Python that IPython would run.

Every line keeps its number, and every statement that is kept keeps its columns.
"""

import json
import re
import tokenize
from contextlib import suppress
from typing import NamedTuple

_MAY_NEED_IPYTHON = re.compile(r"^[ \t]*[%!?]|=[ \t]*[%!]|\?[ \t]*$", re.MULTILINE)
_ESCAPED_LINE = re.compile(
    r"(?P<indent>[ \t]*)(?P<target>[\w.,\[\]() ]+=[ \t]*)?"
    r"(?:!.*|%(?P<magic>[\w.]+)[ \t]*(?P<rest>.*))"
)
_HELP_LINE = re.compile(r"(?P<indent>[ \t]*)(?:\?.*|%{0,2}[\w.*\[\]-]+\?\??[ \t]*)")
_CELL_MAGIC = re.compile(r"\s*%%(\S+).*")
_TIMING_OPTIONS = re.compile(r"(?:-[nrpls] *\w+ +|-[a-zA-Z] +)*")

_MAGICS_THAT_RUN_CODE = frozenset({"capture", "debug", "memit", "prun", "time", "timeit"})
_MAGICS_THAT_IMPORT = frozenset({"aimport", "load_ext", "reload_ext"})
_MAGICS_THAT_CHANGE_FOLDER = frozenset({"cd", "popd", "pushd"})
# These import nothing and bind no variable in the notebook's own process.
_MAGICS_WITHOUT_EFFECT = frozenset(
    {"!", "alias", "bash", "cmd", "perl", "python", "python3", "ruby", "script", "sh", "sx"}
    | {"cat", "clear", "cp", "dirs", "less", "ls", "mkdir", "more", "mv", "pwd", "rm", "rmdir"}
    | {"conda", "env", "file", "mamba", "pip", "set_env", "system", "uv", "writefile"}
    | {"HTML", "html", "javascript", "js", "latex", "markdown", "svg", "tensorboard"}
    | {"autoreload", "autosave", "colors", "config", "matplotlib", "pdb", "precision", "xmode"}
    | {"history", "lsmagic", "pdef", "pdoc", "pinfo", "psource", "pycat", "tb", "who", "whos"}
)


class Cell(NamedTuple):
    """A code cell. Its `number` counts all cells from 1."""

    number: int
    text: str


class UnreadCode(NamedTuple):
    """Code in a notebook whose effects are not known. `line` counts from 1 in the cell."""

    cell: int
    line: int
    cause: str


def code_cells(notebook_text: str | bytes) -> list[Cell]:
    """Raises `ValueError` if the text is no notebook of nbformat 3 or 4."""
    try:
        notebook = json.loads(notebook_text)
        sheets = notebook.get("worksheets", [notebook])
        cells = [cell for sheet in sheets for cell in sheet["cells"]]
        return [
            Cell(number, "".join(cell["input"] if "input" in cell else cell["source"]))
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        ]
    except (AttributeError, LookupError, TypeError, RecursionError) as error:
        raise ValueError("this is not a Jupyter notebook") from error


def as_python(cell: Cell) -> tuple[str, list[UnreadCode]]:
    """The cell's code, and the magics in it that are not understood. Its lines end in LF."""
    if not _MAY_NEED_IPYTHON.search(cell.text):
        return cell.text, []
    text = cell.text
    if header := _CELL_MAGIC.match(text):
        magic, lines_before = header[1], header[0].count("\n")
        if magic not in _MAGICS_THAT_RUN_CODE:
            unread = UnreadCode(cell.number, lines_before + 1, f"%%{magic} is not followed")
            return "\n" * text.count("\n"), [] if magic in _MAGICS_WITHOUT_EFFECT else [unread]
        text = "\n" * lines_before + text[header.end() :]
    translator = _Translator(cell.number, text.split("\n"))
    translator.translate()
    return "\n".join(translator.lines), translator.unread


class _Translator:
    """IPython's syntax counts only where a statement starts, which the tokenizer tells."""

    def __init__(self, cell: int, lines: list[str]) -> None:
        self.lines = lines
        self.unread: list[UnreadCode] = []
        self._cell = cell
        self._lines_read = 0
        self._is_at_statement_start = True

    def translate(self) -> None:
        depth = 0
        with suppress(tokenize.TokenError, SyntaxError, ValueError, SystemError):
            for token in tokenize.generate_tokens(self._next_line):
                if token.type == tokenize.OP:
                    depth += (token.string in "([{") - (token.string in ")]}")
                elif token.type in (tokenize.NEWLINE, tokenize.NL) and depth <= 0:
                    self._is_at_statement_start = True

    def _next_line(self) -> str:
        index = self._lines_read
        if index == len(self.lines):
            return ""
        if self._is_at_statement_start:
            self._translate_line(index)
        self._is_at_statement_start = False
        self._lines_read += 1
        return self.lines[index] + "\n"

    def _translate_line(self, index: int) -> None:
        line = self.lines[index]
        if asks_for_help := _HELP_LINE.fullmatch(line):
            self.lines[index] = asks_for_help["indent"] + "pass"
            return
        escaped = _ESCAPED_LINE.fullmatch(line)
        if escaped is None:
            return
        if escaped["magic"] in _MAGICS_THAT_RUN_CODE and escaped["rest"]:
            self.lines[index] = _timed_statement(escaped)
            return
        last = index
        while self.lines[last].endswith("\\") and last + 1 < len(self.lines):
            last += 1
        self.lines[index : last + 1] = [""] * (last + 1 - index)
        self.lines[index] = escaped["indent"] + self._effect_of(escaped, index + 1)

    def _effect_of(self, escaped: re.Match[str], line: int) -> str:
        magic, modules = escaped["magic"] or "!", (escaped["rest"] or "").strip()
        if magic in _MAGICS_THAT_CHANGE_FOLDER:
            return "import os as _os; _os.chdir(_)"
        if magic in _MAGICS_THAT_IMPORT:
            names = [name for name in re.split(r"[\s,]+", modules) if re.fullmatch(r"[\w.]+", name)]
            return f"import {', '.join(names)}" if names else "pass"
        if magic not in _MAGICS_WITHOUT_EFFECT:
            self.unread.append(UnreadCode(self._cell, line, f"%{magic} is not followed"))
        return f"{escaped['target']}_" if escaped["target"] else "pass"


def _timed_statement(escaped: re.Match[str]) -> str:
    """`%time f(x)` as `0;    f(x)`, in which the call keeps its columns."""
    options = _TIMING_OPTIONS.match(escaped.string, escaped.start("rest"))
    assert options is not None
    start = escaped["indent"] + (escaped["target"] or "0;")
    if escaped["target"] and escaped["magic"] != "time":
        start += "_;"  # The result is a timing, not the statement's value.
    return start.ljust(options.end()) + escaped.string[options.end() :]
