"""The tokens of Python code that need not parse, with their offsets."""

import io
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple


class Token(NamedTuple):
    """`start` is an offset in the text, and `line` counts from 1."""

    type: int
    text: str
    start: int
    line: int


def tokens_of(text: str) -> Iterator[Token]:
    """As many as come before the first fault."""
    lines = io.StringIO(text, newline="").readlines()
    starts = [0, *accumulate(map(len, lines))]
    # The tokenizer takes no lone CR for the end of a line.
    ended = (line[:-1] + "\n" if line.endswith("\r") else line for line in lines)
    with suppress(tokenize.TokenError, SyntaxError, ValueError, SystemError):
        for token in tokenize.generate_tokens(lambda: next(ended, "")):
            line, column = token.start
            yield Token(token.type, token.string, starts[min(line - 1, len(lines))] + column, line)
