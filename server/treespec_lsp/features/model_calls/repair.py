"""Makes half-typed Python parse, so that what the cursor is at can be worked out."""

import tokenize
from collections.abc import Iterator
from typing import NamedTuple

from treespec_lsp.formats.code.python_files import Code, PythonDocument, mentions_calls
from treespec_lsp.formats.code.tokens import Token, tokens_of
from treespec_lsp.model_calls.script import Script
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.text.lines import Span

CLOSERS = {"(": ")", "[": "]", "{": "}"}
_NO_CODE = (tokenize.NL, tokenize.COMMENT)


class Bracket(NamedTuple):
    """A bracket around an offset.

    Attributes:
        items: The tokens between its commas, but for those in inner brackets.
        at: The number of the item that holds the offset.
    """

    opener: Token
    items: list[list[Token]]
    at: int = 0


def parsed_up_to(script: Script, end: int) -> Script:
    """A script with the same offsets, in which the expression that ends at `end` is whole.

    That is `script` itself if its text parses, or if no repair helps.
    """
    if script.source.tree is not None or not mentions_calls(script.document.text):
        return script
    for text in _repairs(script, end):
        file = PythonFile(script.path, text)
        if file.tree is not None:
            document = PythonDocument(script.document.path, None, text, code=Code(text))
            return Script(document, script.project, file)
    return script


def brackets_around(text: str, offset: int) -> list[Bracket]:
    """Outermost first. There are none in a comment."""
    stack: list[Bracket] = []
    around = None
    for token in tokens_of(text):
        if token.type == tokenize.COMMENT and 0 < offset - token.start <= len(token.text):
            return []
        if around is None and token.start >= offset:
            around = _at_last_items(stack)
        if around is not None and not stack:
            break
        if token.type == tokenize.OP and token.text in CLOSERS.values():
            del stack[-1:]
        elif stack and token.text == ",":
            stack[-1].items.append([])
        elif stack and token.type not in _NO_CODE:
            stack[-1].items[-1].append(token)
        if token.type == tokenize.OP and token.text in CLOSERS:
            stack.append(Bracket(token, [[]]))
    return _at_last_items(stack) if around is None else around


def _at_last_items(stack: list[Bracket]) -> list[Bracket]:
    return [bracket._replace(at=len(bracket.items) - 1) for bracket in stack]


def _repairs(script: Script, end: int) -> Iterator[str]:
    """The least change first: empty the faulty bracket, then cut the statement, then the file."""
    text, lines = script.document.text, script.document.lines
    faulty_line = (script.source.failure and script.source.failure.line) or 1
    inside = _outer_bracket_on(text, faulty_line)
    if inside and (end <= inside.start or _statement_end(text, inside.end) < end):
        blanks = (mark if mark in "\r\n" else " " for mark in text[inside.start : inside.end])
        text = text[: inside.start] + "".join(blanks) + text[inside.end :]
        yield text
    closers = (CLOSERS[bracket.opener.text] for bracket in reversed(brackets_around(text, end)))
    head = text[:end] + "".join(closers)
    line_end = lines.line_span(lines.locate(end)[0]).end
    for rest in dict.fromkeys([text[_statement_end(text, end) :], text[line_end:], ""]):
        # The expression may be in the header of an `if` or a `for`, whose body may be missing.
        for ending in ("", ":", ": pass"):
            yield head + ending + rest


def _outer_bracket_on(text: str, line: int) -> Span | None:
    """The inside of the last closed bracket that touches the line and is in no other."""
    openers: list[Token] = []
    found = None
    for token in tokens_of(text):
        if token.type == tokenize.OP and token.text in CLOSERS:
            openers.append(token)
        elif token.type == tokenize.OP and token.text in CLOSERS.values() and openers:
            opener = openers.pop()
            if not openers and opener.line <= line <= token.line:
                found = Span(opener.start + 1, token.start)
    return found


def _statement_end(text: str, offset: int) -> int:
    ends = (token.start for token in tokens_of(text) if token.type == tokenize.NEWLINE)
    return next((end for end in ends if end >= offset), len(text))
