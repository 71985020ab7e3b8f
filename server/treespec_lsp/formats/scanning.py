"""Searches a text of any size a piece at a time, so that an unrelated one is never held whole."""

import codecs
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import BinaryIO

Pieces = Callable[[], Iterable[str]]
"""Gives a text in pieces, from its start each time that it is called."""

_PIECE_BYTES = 1 << 18
_LONGEST_MATCH = 1024


def pieces_of(stream: BinaryIO, encoding: str) -> Pieces:
    def pieces() -> Iterable[str]:
        stream.seek(0)
        return codecs.iterdecode(iter(partial(stream.read, _PIECE_BYTES), b""), encoding, "replace")

    return pieces


def contains(pieces: Pieces, wanted: str | re.Pattern[str]) -> bool:
    end_of_last = ""
    for piece in pieces():
        text = end_of_last + piece
        if wanted in text if isinstance(wanted, str) else wanted.search(text):
            return True
        end_of_last = text[-_LONGEST_MATCH:]
    return False
