"""`# treespec: ignore[rule, ...]`, or without a list for every rule."""

import re
import tokenize

from treespec_lsp.formats.code.tokens import tokens_of

_COMMENT = re.compile(r"#\s*treespec:\s*ignore(?:\s*\[([^]]*)\]|(?![\w[-]))")
_NO_CODE = (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT)


class IgnoreComments:
    """A comment covers its line. On the first or last line of a statement, it covers all of it."""

    def __init__(self, text: str) -> None:
        self._rules: dict[int, set[str]] = {}
        first = None
        for token in tokens_of(text) if "treespec:" in text else ():
            if token.type == tokenize.COMMENT and (found := _COMMENT.search(token.text)):
                names = ["*"] if found[1] is None else found[1].split(",")
                self._rules[token.line] = set(map(str.strip, names))
            elif token.type == tokenize.NEWLINE and first is not None:
                shared = self._rules.get(first, set()) | self._rules.get(token.line, set())
                for line in range(first, token.line + 1) if shared else ():
                    self._rules[line] = self._rules.get(line, set()) | shared
                first = None
            elif first is None and token.type not in _NO_CODE:
                first = token.line

    def silences(self, rule: str, line: int) -> bool:
        return not self._rules.get(line, set()).isdisjoint((rule, "*"))
