"""Reads the strings, numbers and words of JSON, and names what people put there by mistake."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

from treespec_lsp.text.embedding import JSON_ESCAPES
from treespec_lsp.text.lines import Span
from treespec_lsp.text.patterns import lazy_pattern


class Cause(Enum):
    SYNTAX = auto()
    BRACKET = auto()
    TRAILING_COMMA = auto()
    COMMENT = auto()
    PYTHON = auto()
    CONFLICT = auto()
    DEPTH = auto()


class JsonError(NamedTuple):
    cause: Cause
    span: Span
    message: str
    hint: str | None = None


Report = Callable[[JsonError], None]

_decode_at = json.JSONDecoder().raw_decode
_COMMENT = lazy_pattern(r"(?://|#)[^\r\n]*|/\*.*?(?:\*/|\Z)", re.S)
_FENCE = lazy_pattern(r"```\w*")
# Of a conflict, the first side is read and the others are skipped.
_CONFLICT = lazy_pattern(r"(?:[=|]{7}.*?(?:>{7}|\Z)|<{7}|>{7})[^\r\n]*", re.S)
_STRING = lazy_pattern(r'"((?:[^"\\\r\n]++|\\[^\r\n]?)*+)("?)')
_VALID_PREFIX = lazy_pattern(r'(?:[^\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')
_PYTHON_STRING = lazy_pattern(r"'((?:[^'\\\r\n]++|\\.)*+)'")
_WORD = lazy_pattern(r"""[^ \t\r\n"\[\]{},:]+"?""")
_NUMBER_OR_CONSTANT = lazy_pattern(
    r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|-?Infinity|NaN|null|true|false"
)
_AFTER_STRING = lazy_pattern(r'[ \t\r\n,:\]}"]|\Z')
_BEFORE_STRING = lazy_pattern(r"[,:][\s\[{]*\Z")
_PYTHON_CONSTANTS = {"None": None, "True": True, "False": False}
_REPR_HINT = "this looks like a Python repr; write it with json.dumps or treespec_dumps"


def skip_noise(text: str, offset: int, report: Report) -> int:
    """Skip a comment, a conflict marker or a code fence at `offset`, if there is one."""
    if match := _CONFLICT.match(text, offset):
        span = Span(offset, offset + 7)
        report(JsonError(Cause.CONFLICT, span, "a merge conflict marker", "resolve the conflict"))
    elif match := _FENCE.match(text, offset):
        report(JsonError(Cause.COMMENT, Span(*match.span()), "a Markdown code fence is no JSON"))
    elif match := _COMMENT.match(text, offset):
        report(JsonError(Cause.COMMENT, Span(*match.span()), "JSON allows no comments"))
    return match.end() if match else offset


def read_scalar(text: str, offset: int, is_key: bool, report: Report) -> tuple[Any, int]:
    """The value of the token at `offset`, or the best guess, and where the token ends."""
    if text[offset] == '"':
        try:
            data, end = _decode_at(text[offset : offset + 1024])
            if _AFTER_STRING.match(text, offset + end):
                return data, offset + end
        except ValueError:
            pass
        return _read_long_or_broken_string(text, offset, report)
    if match := _PYTHON_STRING.match(text, offset):
        return _read_python_string(match, report), match.end()
    match = _WORD.match(text, offset)
    word = match[0] if match else text[offset]
    span = Span(offset, offset + len(word))
    if not is_key and _NUMBER_OR_CONSTANT.fullmatch(word):
        try:
            return json.loads(word), span.end
        except ValueError:
            report(JsonError(Cause.SYNTAX, span, "the number has too many digits"))
            return 0, span.end
    if not is_key and word in _PYTHON_CONSTANTS:
        data = _PYTHON_CONSTANTS[word]
        report(JsonError(Cause.PYTHON, span, f"{word} is {json.dumps(data)} in JSON", _REPR_HINT))
        return data, span.end
    report(JsonError(Cause.SYNTAX, span, *_explain_word(word, is_key)))
    return word.removesuffix('"'), span.end


def _read_python_string(match: re.Match[str], report: Report) -> str:
    data, cause = match[1], Cause.PYTHON
    if "\\" in data:
        try:
            with warnings.catch_warnings(action="ignore"):
                data = ast.literal_eval(match[0])
        except (SyntaxError, ValueError):
            cause = Cause.SYNTAX
    report(JsonError(cause, Span(*match.span()), "JSON strings take double quotes", _REPR_HINT))
    return data


def _explain_word(word: str, is_key: bool) -> tuple[str, str | None]:
    if word.startswith(("TreeSpec(", "PyTreeDef(")):
        return "this is a printed treespec, not JSON", "write it with treespec_dumps"
    if word.startswith('\\"') or word == "\\":
        return "an escaped quote stands outside any string", "the text was copied out of a string"
    if word[0] == "(":
        return "JSON has no tuples", _REPR_HINT
    if word[0] in "\u201c\u201d\u2018\u2019":
        return "JSON strings take straight double quotes", None
    shown = repr(word if len(word) <= 30 else word[:27] + "...")
    return f"expected {'a key in double quotes' if is_key else 'a value'}, found {shown}", None


def _read_long_or_broken_string(text: str, offset: int, report: Report) -> tuple[str, int]:
    match = _STRING.match(text, offset)
    assert match, "the pattern matches at every quote"
    content, end = match[1], match.end()
    separator = _BEFORE_STRING.search(content, max(len(content) - 200, 0))
    if match[2] and separator and not _AFTER_STRING.match(text, end):
        # Its last quote opens the next string. Taking it would swap strings and the rest.
        content, end = content[: separator.start()], offset + 1 + separator.start()
    if end != match.end() or not match[2]:
        hint = "the text is truncated" if _is_blank_from(text, end) else None
        span = Span(max(offset, end - 40), end)
        report(JsonError(Cause.SYNTAX, span, "the string has no closing quote", hint))
        return JSON_ESCAPES.unescape(content), end
    try:
        data: str = json.loads(match[0])
    except ValueError:
        valid = _VALID_PREFIX.match(content)
        fault = offset + 1 + (valid.end() if valid else 0)
        if text[fault] == "\\":
            span, message = Span(fault, fault + 2), f"JSON has no escape {text[fault : fault + 2]}"
        else:
            span, message = Span(fault, fault + 1), f"{text[fault]!r} must be escaped in a string"
        report(JsonError(Cause.SYNTAX, span, message))
        data = JSON_ESCAPES.unescape(content)
    return data, end


def _is_blank_from(text: str, offset: int) -> bool:
    return not text[offset : offset + 80].strip()
