"""Keeps the results of work on installed packages between runs.

An entry holds a result, the questions that the work asked, and a digest of their answers. It is
used only if asking them again gives the same digest. In a digest, a file stands as its stamp.
"""

import dataclasses
import os
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from treespec_lsp.files.cache import DiskCache, digest
from treespec_lsp.files.stamp import stamp_of
from treespec_lsp.pysource.modules import Finder
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.version import __version__

Question = tuple[Any, ...]
"""A function, followed by its arguments."""
Answers = dict[Question, Any]

# The coarsest file system keeps times to two seconds. A second write that soon leaves no trace.
_SETTLING_NS = 2_000_000_000
_OWN_PACKAGE = __name__.partition(".")[0]


@cache
def own_code(loaded_ns: int) -> str | None:
    """A digest of our files and our Python. `None` if a file has changed since we were loaded."""
    stamps = {}
    for parent, folders, names in os.walk(Path(__file__).parents[1]):
        folders[:] = [folder for folder in folders if folder != "__pycache__"]
        for name in names:
            path = os.path.join(parent, name)
            stamps[path] = stamp_of(path)
    if any(stamp is None or stamp.changed_ns > loaded_ns for stamp in stamps.values()):
        return None
    return digest([__version__, sys.version, sorted(stamps.items())])


class _NotKept(Exception):
    """The value is no plain data, or depends on the workspace or on a file that is changing."""


class KeptResults:
    """The entries of one environment.

    Args:
        code: See `own_code`.
        questions: The only functions that an entry can name, each of them quick.
    """

    def __init__(
        self, code: str, finder: Finder, questions: Sequence[Callable[..., object]]
    ) -> None:
        self._disk = DiskCache()
        self._is_workspace = finder.is_workspace
        self._key_start = [code, str(finder.environment.prefix)]
        self._questions = {question.__name__: question for question in questions}
        self._paths: dict[str, Path] = {}

    def load(
        self, work: Question, ask: Callable[[Question], object]
    ) -> tuple[object, Answers] | None:
        """The result with the present answers, if it was kept and none of them has changed."""
        try:
            entry = self._disk.get(self._key(work))
            if not isinstance(entry, dict):
                return None
            questions = [
                (self._questions[name], *map(self._from_plain, arguments))
                for name, *arguments in entry["questions"]
            ]
            answers = {question: ask(question) for question in questions}
            if self._digest(answers) != entry["answers"]:
                return None
            return self._from_plain(entry["result"]), answers
        except (_NotKept, AttributeError, LookupError, TypeError, ValueError):
            return None

    def save(self, work: Question, result: object, answers: Answers) -> None:
        if not all(question[0] in self._questions.values() for question in answers):
            return
        try:
            entry = {
                "questions": [self._call(question) for question in answers],
                "answers": self._digest(answers),
                "result": self._to_plain(result),
            }
            self._disk.put(self._key(work), entry)
        except _NotKept:
            return

    def _key(self, work: Question) -> object:
        return [*self._key_start, work[0].__module__, *self._call(work)]

    def _call(self, question: Question) -> list[object]:
        return [question[0].__name__, *map(self._to_plain, question[1:])]

    def _digest(self, answers: Answers) -> str:
        return digest(list(map(self._to_plain, answers.values())))

    def _to_plain(self, value: Any) -> object:
        """Anything but a number, a string or `None` becomes a list that starts with its kind."""
        if value is None or type(value) in (str, int, bool):
            return value
        if isinstance(value, Path):
            if self._is_workspace(value):
                raise _NotKept
            return ["path", str(value)]
        if isinstance(value, PythonFile):
            stamp = value.stamp
            if stamp is None or abs(time.time_ns() - stamp.modified_ns) < _SETTLING_NS:
                raise _NotKept
            if value.is_read and value.cannot_be_opened:
                raise _NotKept
            return ["file", self._to_plain(value.path), *stamp]
        if type(value) in (tuple, list):
            return [type(value).__name__, *map(self._to_plain, value)]
        if type(value) is frozenset:
            return ["frozenset", *sorted(map(self._to_plain, value), key=str)]
        if type(value) is bytes:
            return ["bytes", value.hex()]
        kind = f"{type(value).__module__}:{type(value).__name__}"
        if isinstance(value, tuple):
            return [kind, *map(self._to_plain, value)]
        if dataclasses.is_dataclass(value):
            fields = (getattr(value, field.name) for field in dataclasses.fields(value))
            return [kind, *map(self._to_plain, fields)]
        if callable(value):  # It can be part of a key, which is never read back.
            return ["function", value.__module__, value.__name__]
        raise _NotKept

    def _from_plain(self, data: Any) -> Any:
        if not isinstance(data, list):
            return data
        kind, *items = data
        if kind == "path":
            if items[0] not in self._paths:
                self._paths[items[0]] = Path(items[0])
            return self._paths[items[0]]
        if kind == "bytes":
            return bytes.fromhex(items[0])
        values = map(self._from_plain, items)
        if kind in ("tuple", "list", "frozenset"):
            return {"tuple": tuple, "list": list, "frozenset": frozenset}[kind](values)
        return _record_class(kind)(*values)


def _record_class(name: str) -> Any:
    """Only our own records can be named. Nothing is imported for them."""
    module, _, class_name = name.partition(":")
    if module.partition(".")[0] == _OWN_PACKAGE:
        cls = getattr(sys.modules[module], class_name)
        is_record = dataclasses.is_dataclass(cls) or issubclass(cls, tuple)
        if is_record and cls.__module__ == module:
            return cls
    raise _NotKept
