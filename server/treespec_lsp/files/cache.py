"""Plain data that is kept between runs, in the user's cache folder.

Whatever goes wrong with the folder or a file in it, an entry is simply absent.
"""

import hashlib
import json
import logging
import os
import threading
from contextlib import suppress
from functools import cached_property

_log = logging.getLogger(__name__)

MOST_BYTES = 64 << 20
# A file takes at least this much of a disk.
_BLOCK_BYTES = 4096
_DIGEST_LENGTH = 64


class DiskCache:
    """One JSON file for each key. Beyond `MOST_BYTES`, the oldest are deleted."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bytes_until_pruning = 0

    @cached_property
    def folder(self) -> str:
        # platformdirs heeds this variable on some systems only.
        base = os.environ.get("XDG_CACHE_HOME", "")
        if os.path.isabs(base):
            return os.path.join(base, "treespec")
        import platformdirs

        return platformdirs.user_cache_dir("treespec", appauthor=False)

    def get(self, key: object) -> object:
        """`None` if there is no sound entry."""
        name = digest(key)
        path = os.path.join(self.folder, name)
        with suppress(OSError, ValueError, RecursionError):
            if os.path.isfile(path):
                with open(path, "rb") as stream:
                    checksum, _, data = stream.read(MOST_BYTES).partition(b"\n")
                if checksum == _checksum(name, data):
                    return json.loads(data)
        return None

    def put(self, key: object, value: object) -> None:
        name, data = digest(key), json.dumps(value, separators=(",", ":")).encode()
        path = os.path.join(self.folder, name)
        temporary = f"{path}.{os.urandom(6).hex()}"
        try:
            os.makedirs(self.folder, exist_ok=True)
            self._make_room(len(data) + _BLOCK_BYTES)
            with open(temporary, "xb") as stream:
                stream.write(_checksum(name, data) + b"\n" + data)
            os.replace(temporary, path)
        except OSError as error:
            _log.debug("not caching in %s: %s", self.folder, error)
            with suppress(OSError):
                os.remove(temporary)

    def _make_room(self, size: int) -> None:
        """Listing the folder is slow, so each listing frees a quarter of the space."""
        with self._lock:
            if self._bytes_until_pruning < size:
                self._bytes_until_pruning = MOST_BYTES // 4
                self._prune(MOST_BYTES - max(self._bytes_until_pruning, size))
            self._bytes_until_pruning -= size

    def _prune(self, most_bytes: int) -> None:
        files = []
        with os.scandir(self.folder) as entries:
            for entry in entries:
                if len(entry.name.partition(".")[0]) == _DIGEST_LENGTH:
                    with suppress(OSError):  # Another run may be pruning too.
                        status = entry.stat()
                        files.append((status.st_mtime_ns, status.st_size, entry.path))
        total = 0
        for _, size, path in sorted(files, reverse=True):
            total += size + _BLOCK_BYTES
            if total > most_bytes:
                with suppress(OSError):
                    os.remove(path)


def digest(value: object) -> str:
    """Of plain data."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _checksum(name: str, data: bytes) -> bytes:
    return hashlib.sha256(name.encode() + data).hexdigest().encode()
