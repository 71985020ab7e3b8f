"""Finds an error in a log by its wording, and reads the structures that it prints."""

import re
from collections.abc import Iterator, Mapping
from heapq import merge
from itertools import chain, islice, pairwise
from typing import NamedTuple

from treespec_lsp.logs.reading.notations import ANY_TREE, NOTATIONS, Notation, PrintedStructure
from treespec_lsp.logs.reading.scanner import LogError, Scanner, Stream
from treespec_lsp.logs.reading.streams import split_streams
from treespec_lsp.logs.reading.templates import longest_phrase, opening_of, parts_of, pattern_of
from treespec_lsp.logs.reading.tracebacks import TRACEBACK, traceback_above
from treespec_lsp.logs.reading.wordings import OTHER_PAIR, WORDINGS, Wording

_BEFORE_MESSAGE_IN_CODE = re.compile(r"""(?:, ['"]|\braise (?:\w+\(f?['"])?)\Z""")
_EXCEPTION = re.compile(r"(?:Error|Exception)(?::|$)", re.M)
_TRACEBACK = re.compile(r"Traceback \(most recent call last\)|^.{0,80}?File \"", re.M)
_SAYS_EXPECTED = re.compile(r"\b(?:expect|want|should|requir)\w*\W*(?:\w+\W+){0,4}$", re.I)
_SAYS_FOUND = re.compile(r"\b(?:got|found|actual|received|given)\W*(?:\w+\W+){0,3}$", re.I)
_SAYS_MISMATCH = re.compile(r"expect|must|should|match|differ|assert|!=", re.I)
_MOST_ATTEMPTS = 20
_MOST_STRUCTURES = 200


class Place(NamedTuple):
    """Where a structure is printed, and in which notation."""

    stream: Stream
    offset: int
    notation: Notation

    def read(self, is_exact: bool = False) -> PrintedStructure:
        return self.notation.read(Scanner(self.stream, self.offset, is_exact))


class Side(NamedTuple):
    structure: PrintedStructure
    place: Place
    end: int


class LoggedError(NamedTuple):
    """An error in a log.

    Attributes:
        details: The text of the template's other fields.
        sides: The `expected` and the `found` structure, if it prints them.
        was_raised: False for two structures that were only printed, in a log without an error.
        is_one_message: False for two structures that were printed apart from any error.
    """

    wording: Wording
    stream: Stream
    offset: int
    details: Mapping[str, str]
    sides: Mapping[str, Side]
    was_raised: bool = True
    is_one_message: bool = True

    @property
    def line(self) -> int:
        return self.stream.line_at(self.offset)


def find_error(log: str, *, with_structures: bool = False) -> LoggedError | None:
    """The first error that can be read, which is the cause of any that follow from it.

    Raises `LogError` if one starts but none can be read to its end.
    """
    wordings = [row for row in WORDINGS if not with_structures or "{found" in row.template]
    streams = list(split_streams(log))
    failures: list[LogError] = []
    attempts = ((stream, *start) for stream in streams for start in _starts(stream, wordings))
    for stream, offset, wording in islice(attempts, _MOST_ATTEMPTS):
        try:
            return _read_error(stream, offset, wording)
        except LogError as failure:
            failures.append(failure)
    if failures:
        raise failures[0]
    return _find_other_pair(streams)


def _find_other_pair(streams: list[Stream]) -> LoggedError | None:
    """Two structures among words that no row has."""
    failures: list[LogError] = []
    # What an exception prints goes before what any process printed at some other time.
    for find in (_pair_in_exception, _pair_anywhere):
        for stream in streams:
            try:
                if error := find(stream):
                    return error
            except _OneStructureError:
                raise
            except LogError as failure:
                failures.append(failure)
                if len(failures) == _MOST_ATTEMPTS:
                    break
        if failures:
            raise failures[0]
    return None


def find_structures(log: str) -> dict[str | None, PrintedStructure]:
    """What a log prints: an error's two sides by name, or else its one structure."""
    try:
        error = find_error(log, with_structures=True)
    except _OneStructureError as single:
        return {None: single.structure}
    if error is not None:
        expected, found = error.sides["expected"].structure, error.sides["found"].structure
        if error.wording is OTHER_PAIR and expected.contract.tree == found.contract.tree:
            return {None: found}
        return {"expected": expected, "found": found}
    for stream in split_streams(log):
        for side in _trees(stream, 0, len(stream.text)):
            return {None: side.structure}
    return {}


class _OneStructureError(LogError):
    def __init__(self, side: Side) -> None:
        line = side.place.stream.line_at(side.place.offset)
        super().__init__(
            f"the error on line {line} prints only one structure; `treespec show` lays it out"
        )
        self.structure = side.structure


def _starts(stream: Stream, wordings: list[Wording]) -> Iterator[tuple[int, Wording]]:
    """Where each of the wordings starts, in the order of the text."""
    # Looking for one word is far quicker than compiling a pattern.
    likely = [
        wording
        for wording in wordings
        if max(longest_phrase(wording.template).split(), key=len) in stream.text
    ]
    return merge(*(_starts_of(wording, stream) for wording in likely), key=lambda start: start[0])


def _starts_of(wording: Wording, stream: Stream) -> Iterator[tuple[int, Wording]]:
    text = stream.text
    openings = re.finditer(pattern_of(opening_of(wording.template)), text)
    # A structure after the next such opening, or in the next traceback, is another error's.
    for start, stop in pairwise(chain((match.start() for match in openings), [len(text)])):
        match = parts_of(wording.template)[0].words.match(text, start, stop)
        if not match or TRACEBACK in match[0] or _is_quoted_code(text, start):
            continue
        if wording.raised_in:
            traceback = traceback_above(stream, start)
            if not any(function in traceback for function in wording.raised_in):
                continue
        yield start, wording


def _is_quoted_code(text: str, offset: int) -> bool:
    """A traceback quotes source code, in which a message is raised or is a call's argument."""
    return bool(_BEFORE_MESSAGE_IN_CODE.search(text, max(offset - 60, 0), offset))


def _read_error(stream: Stream, offset: int, wording: Wording) -> LoggedError:
    scanner, details, sides = Scanner(stream, offset), {}, {}
    for words, side, notation in parts_of(wording.template):
        if (match := scanner.take(words)) is None:
            raise LogError("the log ends before the error's second structure")
        details.update(match.groupdict())
        if side and notation:
            place = Place(stream, scanner.offset, notation)
            sides[side] = Side(notation.read(scanner), place, scanner.offset)
    return LoggedError(wording, stream, offset, details, sides)


def _trees(stream: Stream, start: int, stop: int) -> Iterator[Side]:
    for _ in range(_MOST_STRUCTURES):
        if (match := ANY_TREE.search(stream.text, start, stop)) is None:
            return
        scanner, notation = Scanner(stream, match.start()), NOTATIONS["tree"]
        structure = notation.read(scanner)
        start = scanner.offset
        yield Side(structure, Place(stream, match.start(), notation), start)


def _pair_in_exception(stream: Stream) -> LoggedError | None:
    """The first two structures in the message of the first exception that prints any."""
    text, searched = stream.text, 0
    if not ANY_TREE.search(text):
        return None
    for exception in _EXCEPTION.finditer(text):
        if (start := exception.end()) < searched:
            continue
        following = _TRACEBACK.search(text, start, start + 5000)
        searched = following.start() if following else start + 5000
        if not ANY_TREE.search(text, start, searched):
            continue
        trees = _trees(stream, start, len(text))
        first, second = next(trees), next(trees, None)
        between = text[first.end : second.place.offset] if second else ""
        if second is None or len(between) > 5000 or _TRACEBACK.search(between):
            raise _OneStructureError(first)
        return _other_pair(first, second)
    return None


def _pair_anywhere(stream: Stream) -> LoggedError | None:
    """The first structure and the first after it that differs."""
    trees = _trees(stream, 0, len(stream.text))
    first, second = next(trees, None), None
    for second in trees:
        if first and second.structure.contract.tree != first.structure.contract.tree:
            break
    if first is None or second is None:
        return None
    before = stream.text[stream.text.rfind("\n", 0, first.place.offset) + 1 : first.place.offset]
    between = stream.text[first.end : second.place.offset]
    return _other_pair(first, second)._replace(
        was_raised=bool(_EXCEPTION.search(stream.text)),
        is_one_message="\n" not in between and bool(_SAYS_MISMATCH.search(f"{before} {between}")),
    )


def _other_pair(first: Side, second: Side) -> LoggedError:
    """The first is the expected one, unless the words before the two say otherwise."""
    stream, offset = first.place.stream, first.place.offset
    before = stream.text[max(offset - 60, 0) : offset]
    between = stream.text[first.end : second.place.offset][-60:]
    says_second = _SAYS_EXPECTED.search(between) and not _SAYS_FOUND.search(between)
    if says_second and (_SAYS_FOUND.search(before) or not _SAYS_EXPECTED.search(before)):
        first, second = second, first
    sides = {"expected": first, "found": second}
    return LoggedError(OTHER_PAIR, stream, offset, {}, sides)
