"""Reads a log of any length, and keeps only the parts that may tell of an error.

Looking for each wording in turn would take longer with each new row. So a block of the log is cut
into words once, and a wording is looked for only in a block that has all of its words.
"""

import codecs
import string
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain
from json import detect_encoding
from typing import BinaryIO

from treespec_lsp.logs.reading.streams import TERMINAL_CODE
from treespec_lsp.logs.reading.templates import longest_phrase
from treespec_lsp.logs.reading.wordings import HINTS, WORDINGS

BLOCK_BYTES = 1 << 16
_LONGEST_LINE = 1 << 22
_BLOCKS_AT_THE_START = 4
_BLOCKS_FOR_A_PHRASE = 4
_BLOCKS_FOR_A_STRUCTURE = 64

_STRUCTURE_NAMES = (b"TreeSpec", b"LeafSpec", b"PyTreeDef", b"PyTreeSpec")
_STRUCTURE_IN_AN_ERROR = b"a structure in an error"
_LETTERS = string.ascii_letters.encode()
_SPACE_FOR_OTHERS = bytes(byte if byte in _LETTERS else ord(" ") for byte in range(256))
_DIGITS = string.digits.encode()


def read_excerpt(stream: BinaryIO) -> str:
    """The text of a log. Far from any error only its line breaks are kept, so lines keep count."""
    kept: list[str] = []
    seen: Counter[bytes] = Counter()
    skipped: list[str] = []  # The last two, since a traceback stands before its error.
    keep_until, structure_until = _BLOCKS_AT_THE_START, 0
    for number, block in enumerate(_blocks(stream)):
        phrases = _phrases_in(block)
        seen.update(phrases)
        if any(seen[phrase] <= _BLOCKS_FOR_A_PHRASE for phrase in phrases):
            keep_until = max(keep_until, number + 2)
            structure_until = number + _BLOCKS_FOR_A_STRUCTURE
        if number < min(keep_until, structure_until) and "*," in block:
            keep_until = max(keep_until, number + 2)  # The leaves of a structure may go on.
        if number < keep_until:
            kept += [*skipped, block]
            skipped = []
        else:
            if len(skipped) == 2:
                kept.append("\n" * skipped.pop(0).count("\n"))
            skipped.append(block)
    return "".join([*kept, *skipped])


def _blocks(stream: BinaryIO) -> Iterator[str]:
    """Whole lines. A byte that cannot be decoded stays different from any other."""
    head = stream.read(BLOCK_BYTES)
    pieces = chain([head], iter(partial(stream.read, BLOCK_BYTES), b""))
    pending = ""
    for text in codecs.iterdecode(pieces, detect_encoding(head), "backslashreplace"):
        lines, line_break, rest = text.rpartition("\n")
        if line_break or len(pending) > _LONGEST_LINE:
            yield pending + lines + line_break
            pending = ""
        pending += rest
    yield pending


def _phrases_in(block: str) -> list[bytes]:
    """Those of the known phrases that the block holds, whatever stands between their words."""
    words = _words(block)
    phrases, vocabulary = _known_phrases()
    present = vocabulary.intersection(words)
    candidates = [phrase for phrase, needed in phrases.items() if needed <= present]
    if not candidates:
        return []
    text = b" ".join(words)
    found = [phrase for phrase in candidates if phrase in text]
    if not present.isdisjoint(_STRUCTURE_NAMES) and ("Error" in block or "Exception" in block):
        found.append(_STRUCTURE_IN_AN_ERROR)
    return found


def _words(text: str) -> list[bytes]:
    if "\\" in text:
        text = text.replace("\\n", " ").replace("\\u001b", "\x1b")  # As JSON writes them.
    if "\x1b" in text:
        text = TERMINAL_CODE.sub("", text)
    return text.encode(errors="replace").translate(_SPACE_FOR_OTHERS, _DIGITS).split()


@cache
def _known_phrases() -> tuple[dict[bytes, set[bytes]], frozenset[bytes]]:
    """The words of each phrase, and those of all."""
    texts = ["Traceback (most recent call last)", *HINTS, *map(bytes.decode, _STRUCTURE_NAMES)]
    for wording in WORDINGS:
        texts += [longest_phrase(wording.template), *wording.raised_in]
    phrases = {b" ".join(words): set(words) for words in map(_words, texts)}
    return phrases, frozenset(chain.from_iterable(phrases.values()))
