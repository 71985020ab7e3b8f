"""Positions in files other than the one that a request is about."""

from json import detect_encoding
from pathlib import Path

from lsprotocol import types as lsp

from treespec_lsp.lsp.protocol.positions import Positions
from treespec_lsp.lsp.state.documents import Revision
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.text.ranges import Position

START = lsp.Range(lsp.Position(0, 0), lsp.Position(0, 0))

_SEARCHED_BYTES = 32 * 1024 * 1024


class FileTexts:
    """The text of any file, unsaved changes included, as of the moment that this is made.

    Make one for each request, on the event loop. Any thread may then use it.
    """

    def __init__(self, session: Session) -> None:
        self._encoding = session.client.encoding
        revisions = (buffer.revision for buffer in session.buffers.values())
        self.open: dict[Path, Revision] = {each.path: each for each in revisions if each.path}
        self._read: dict[Path, Positions] = {}

    def uri(self, path: Path) -> str:
        return self.open[path].uri if path in self.open else path.as_uri()

    def positions(self, path: Path) -> Positions:
        """Those of an empty text, for a file that cannot be read."""
        if path in self.open:
            return self.open[path].positions
        if path not in self._read:
            self._read[path] = Positions(_read_text(path), self._encoding)
        return self._read[path]

    def is_saved(self, path: Path) -> bool:
        """Whether the editor holds no change to the file that the disk lacks."""
        return path not in self.open or self.open[path].text == _read_text(path)

    def location(self, path: Path, start: Position, end: Position) -> lsp.Location:
        """A notebook's lines count within a cell, so its location is the start of the file."""
        if path.suffix == ".ipynb" or start == end == (1, 1):
            return lsp.Location(self.uri(path), START)
        positions = self.positions(path)
        first, last = (positions.position(positions.offset_of(each)) for each in (start, end))
        return lsp.Location(self.uri(path), lsp.Range(first, last))


def _read_text(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as stream:
            data = stream.read(_SEARCHED_BYTES)
    except OSError:
        return ""
    return data.decode(detect_encoding(data), "replace")
