"""Serialized specs in Python's string literals. A spec is named by the line that it starts on."""

import codecs
import re
import tokenize
from itertools import groupby

from treespec_lsp.formats.code.tokens import Token, tokens_of
from treespec_lsp.formats.common.bare import starts_as_spec
from treespec_lsp.formats.common.records import SpecText
from treespec_lsp.text.embedding import Embedding, Escapes, Literal, Piece
from treespec_lsp.text.json_reader import read_json

_OPENING = re.compile(r"""([rRuU]?)('''|\"\"\"|'|")""")
_ESCAPE = re.compile(
    r"""\\(?:[\\'"abfnrtv]|[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}"""
    r"|N\{[-\w ]+\})"
)
_CONTINUATION = re.compile(r"\\\\|(\\(?:\r\n?|\n))")
_LOADERS = ("treespec_loads", "str_to_pytree")
# A literal beside one of these is a template, a part of a text, or what a text is compared with.
_OPERATORS = frozenset({"+", "+=", "%", "*", ".", "[", "==", "!=", "in"})
_EXPECTS_FAILURE = re.compile(
    r"try\s*:|with\b.*\b(?:raises|assertRaises\w*|suppress)\(|\w*\.?assertRaises\w*\("
)


def specs_in_strings(text: str) -> list[SpecText]:
    file, found = Embedding(text), dict[str, SpecText]()
    tokens = [
        token for token in tokens_of(text) if token.type not in (tokenize.COMMENT, tokenize.NL)
    ]
    is_left_alone = _in_code_that_expects_failure(text, tokens)
    for is_string, run in groupby(
        range(len(tokens)), lambda index: tokens[index].type == tokenize.STRING
    ):
        first, *others = run
        last = others[-1] if others else first
        if not (is_string and first) or is_left_alone[first]:
            continue
        before, after = (
            tokens[first - 1],
            "".join(token.text for token in tokens[last + 1 : last + 2]),
        )
        is_docstring = before.type in (tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)
        if is_docstring or after in _OPERATORS or before.text in _OPERATORS - {"["}:
            continue
        if not (pieces := _pieces(tokens[first : last + 1])):
            continue
        if not starts_as_spec((literal := Literal(file, pieces)).text):
            continue
        json = read_json(literal.text)
        # Broken JSON that goes to no loader may be a template that is filled in later.
        if not json.damage or (before.text == "(" and tokens[first - 2].text in _LOADERS):
            name = f"line {tokens[first].line}"
            while name in found:
                name += "+"
            found[name] = SpecText(name, literal, json=json)
    return list(found.values())


def _in_code_that_expects_failure(text: str, tokens: list[Token]) -> list[bool]:
    """For each token. It goes by tokens, since the file need not parse."""
    flags: list[bool] = []
    blocks, is_statement_start, expects = [False], True, False
    for token in tokens:
        if token.type == tokenize.INDENT:
            blocks.append(expects)
        elif token.type == tokenize.DEDENT:
            blocks.pop()
        elif is_statement_start:
            expects = blocks[-1] or _EXPECTS_FAILURE.match(text, token.start) is not None
        is_statement_start = token.type in (tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)
        flags.append(expects)
    return flags


def _pieces(literals: list[Token]) -> list[Piece]:
    """Empty if one of the literals is bytes, or is formatted."""
    pieces = []
    for token in literals:
        if (opening := _OPENING.match(token.text)) is None:
            return []
        start, end = opening.end(), len(token.text) - len(opening[2])
        escapes = None if opening[1].lower() == "r" else _ESCAPES[opening[2][0]]
        for found in _CONTINUATION.finditer(token.text, start, end):
            if escapes and found[1]:
                pieces.append(Piece(token.start + start, token.start + found.start(), escapes))
                start = found.end()
        pieces.append(Piece(token.start + start, token.start + end, escapes))
    return pieces


def _escapes(quote: str) -> Escapes:
    def decode(escape: str) -> str:
        return codecs.decode(escape.encode(), "unicode_escape", "replace")[:1]

    def encode(text: str) -> str:
        return text.replace("\\", "\\\\").replace(quote, f"\\{quote}").replace("\n", "\\n")

    return Escapes(_ESCAPE, decode, encode)


_ESCAPES = {quote: _escapes(quote) for quote in "'\""}
