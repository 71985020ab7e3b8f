"""What the readers of printed specs share: a place in the log, and Python's literals."""

import ast
import json
import re
import warnings
from typing import Any

from treespec_core._internal import MAX_DEPTH

_STRING = r"""'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+\""""
_TOKEN = re.compile(rf"{_STRING}|->|[(\[{{<>}}\]),:]")
_OBJECT_REPR = re.compile(rf"({_STRING})|<((?:{_STRING}|[^<>]|<[^<>]*+>)*+)>")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_LONGEST_LITERAL = 1 << 20


class PrintedSpecError(ValueError):
    """The log holds no two structures that can be read."""


class Scanner:
    def __init__(self, log: str, offset: int) -> None:
        self.log = log
        self.offset = offset

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.log, self.offset):
            self.offset = match.end()
        return match

    def take_until(self, stop: re.Pattern[str]) -> str:
        """The text up to where `stop` matches outside all brackets and quotes, which is skipped."""
        start, depth = self.offset, 0
        for token in _TOKEN.finditer(self.log, start, start + _LONGEST_LITERAL):
            if depth == 0 and (end := stop.match(self.log, token.start())):
                self.offset = end.end()
                return self.log[start : token.start()]
            depth = max(depth + (token[0] in "([{<") - (token[0] in ")]}>"), 0)
        raise self.error()

    def check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise PrintedSpecError(f"a printed structure is deeper than {MAX_DEPTH:,} levels")

    def error(self) -> PrintedSpecError:
        line = self.log.count("\n", 0, self.offset) + 1
        found = self.log[self.offset : self.offset + 30]
        reason = f"at {found!r}" if len(found) == 30 else "it is cut short"
        return PrintedSpecError(f"cannot read the printed structure on line {line}: {reason}")


def literal(text: str) -> Any:
    """The JSON data that `text` is the repr of; else `text`. An object's repr becomes a string."""
    text = without_addresses(text)
    quoted = _OBJECT_REPR.sub(lambda match: match[1] or repr(match[0]), text)
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(quoted), default=repr))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("", text.strip())


def as_key(value: Any) -> Any:
    """A serialized spec has no compound keys, so one stands as its text."""
    if isinstance(value, list):
        return repr(tuple(value))
    return repr(value) if isinstance(value, dict) else value


def node_text(name: str | None, context: Any, children: list[str]) -> str:
    head = json.dumps({"type": name, "context": context})[:-1]
    return f'{head}, "children_spec": [{", ".join(children)}]}}'


LEAF_TEXT = node_text(None, None, [])
