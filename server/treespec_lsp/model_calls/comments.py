"""The comments that speak to the checker: `# treespec: ignore[...]` and `# treespec: model=...`."""

import ast
import re
import tokenize
from collections.abc import Iterator
from typing import NamedTuple

from treespec_lsp.formats.code.tokens import Token, tokens_of
from treespec_lsp.pysource.source import PythonFile

_IGNORE = re.compile(r"#\s*treespec:\s*ignore(?:\s*\[([^]]*)\]|(?![\w[-]))")
_MODEL = re.compile(r"""#\s*treespec:\s*model\s*=\s*("[^"]*"|'[^']*'|[^\s#]*)""")
_NO_CODE = (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


class ModelComment(NamedTuple):
    """`# treespec: model=NAME`.

    Attributes:
        name: A path, or a name from the `models` setting.
        place: A stand-in that covers the comment's own words.
        lines: Those of the statement that it is in, or stands directly above.
    """

    name: str
    place: ast.Pass
    lines: range


class IgnoreComments:
    """A comment covers its line. On the first or last line of a statement, it covers all of it."""

    def __init__(self, text: str) -> None:
        self._rules: dict[int, set[str]] = {}
        for comment, statement in _comments(text):
            found = _IGNORE.search(comment.text)
            if found is None:
                continue
            names = ["*"] if found[1] is None else found[1].split(",")
            covers_all = comment.line in (*statement[:1], *statement[-1:])
            for line in statement if covers_all else [comment.line]:
                self._rules.setdefault(line, set()).update(map(str.strip, names))

    def silences(self, rule: str, line: int) -> bool:
        return not self._rules.get(line, set()).isdisjoint((rule, "*"))


def model_comments(file: PythonFile) -> list[ModelComment]:
    text = file.data.decode(errors="replace")
    comments = []
    for comment, statement in _comments(text):
        if found := _MODEL.search(comment.text):
            lines = statement if comment.line + 1 >= statement.start else range(0)
            line_start = text.rfind("\n", 0, comment.start) + 1
            start, end = (len(text[line_start : comment.start + n].encode()) for n in found.span())
            place = ast.Pass(
                lineno=comment.line, col_offset=start, end_lineno=comment.line, end_col_offset=end
            )
            comments.append(ModelComment(found[1].strip("\"'"), place, lines))
    return comments


def _comments(text: str) -> Iterator[tuple[Token, range]]:
    """Each comment, with the lines of the statement that it is in, or else of the next one."""
    if "treespec:" not in text:
        return
    waiting: list[Token] = []
    first_line = None
    for token in tokens_of(text):
        if token.type == tokenize.COMMENT:
            waiting.append(token)
        elif token.type == tokenize.NEWLINE and first_line is not None:
            statement = range(first_line, token.line + 1)
            yield from ((comment, statement) for comment in waiting)
            waiting, first_line = [], None
        elif first_line is None and token.type not in _NO_CODE:
            first_line = token.line
    yield from ((comment, range(0)) for comment in waiting)
