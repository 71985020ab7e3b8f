"""Reads just the parts of a remote file that a reader asks for, through fsspec."""

import errno
import io
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

from treespec_lsp.remote.urls import Url

TIMEOUT_SECONDS = 15

# The directory of a zip archive is at its end, and torch writes the small members just before it.
_TAIL_BYTES = 128 << 10
_LEAST_REQUEST_BYTES = 64 << 10
_MOST_PIECES = 16
# What each kind of server calls the version of a file.
_VERSION_KEYS = ("size", "ETag", "etag", "generation", "blob_id", "Last-Modified")
_CHANGED = "the file changed while it was read; try again"
_NO_RANGES = "the server does not send parts of a file (range requests); download the file first"


class RemoteError(OSError):
    """A URL could not be read. That says nothing of the file, so it is never a diagnostic."""


class _Failure(Exception):
    """Readers take an `OSError` for damage in the file, so this passes through them instead."""

    def __init__(self, message: str, code: int = errno.EIO) -> None:
        self.message, self.code = message, code


class _Piece(NamedTuple):
    start: int
    data: bytes


@contextmanager
def open_url(url: Url) -> Iterator[BinaryIO]:
    """Raises `RemoteError`, also on leaving if the file has changed. Trust nothing until then."""
    try:
        with _RemoteFile(url) as file:
            reader = io.BufferedReader(file, _LEAST_REQUEST_BYTES)
            yield reader
            file.confirm_unchanged()
    except _Failure as failure:
        raise RemoteError(failure.code, failure.message, str(url)) from None


class _RemoteFile(io.RawIOBase):
    """Keeps the pieces that it has fetched, since readers make many small reads close together."""

    def __init__(self, url: Url) -> None:
        self._url, self._position = url, 0
        self._pieces: deque[_Piece] = deque(maxlen=_MOST_PIECES)
        with _in_our_words(self._url):
            self._system = _file_system(url.scheme)
            self._version = self._current_version()
            self._size: int = self._version["size"]
            self._file = self._system.open(url.whole, "rb", cache_type="none", size=self._size)
        # It never starts at 0, where a server that ignores ranges would go unnoticed.
        start = min(max(self._size - _TAIL_BYTES, 1), self._size)
        self._tail = self._fetch(start, self._size)

    def confirm_unchanged(self) -> None:
        """Some servers name no version, but the tail of an archive has every member's checksum."""
        with _in_our_words(self._url):
            version = self._current_version()
        if version != self._version or self._fetch(self._tail.start, self._size) != self._tail:
            raise _Failure(_CHANGED)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "Invalid argument")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        start = self._position
        if start >= self._size:
            return 0
        for piece in (self._tail, *self._pieces):
            if piece.start <= start < piece.start + len(piece.data):
                break
        else:
            end = start + max(len(buffer), _LEAST_REQUEST_BYTES)
            piece = self._fetch(start, min(end, self._tail.start))
            self._pieces.append(piece)
        offset = start - piece.start
        data = piece.data[offset : offset + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _fetch(self, start: int, end: int) -> _Piece:
        if start == end:
            return _Piece(start, b"")
        with _in_our_words(self._url):
            try:
                self._file.seek(start)
                data = self._file.read(end - start)
            except ValueError:
                raise _Failure(_NO_RANGES) from None
        if len(data) != end - start:
            raise _Failure(_CHANGED)
        return _Piece(start, data)

    def _current_version(self) -> dict[str, Any]:
        self._system.invalidate_cache()
        info = self._system.info(self._url.whole)
        if info["type"] != "file":
            raise _Failure("this is a folder; name the model's own URL", errno.EISDIR)
        if info["size"] is None:
            raise _Failure(_NO_RANGES)
        return {key: info.get(key) for key in _VERSION_KEYS}


def _file_system(scheme: str) -> Any:
    import fsspec

    options: dict[str, Any] = {}
    if scheme in ("http", "https"):
        from aiohttp import ClientTimeout

        timeout = ClientTimeout(sock_connect=TIMEOUT_SECONDS, sock_read=TIMEOUT_SECONDS)
        # `trust_env` honours the proxy variables and `.netrc`.
        options["client_kwargs"] = {"timeout": timeout, "trust_env": True}
    elif scheme == "s3":
        options["config_kwargs"] = {
            "connect_timeout": TIMEOUT_SECONDS,
            "read_timeout": TIMEOUT_SECONDS,
            "retries": {"total_max_attempts": 1},  # s3fs tries again itself.
        }
    elif scheme == "gs":
        options["requests_timeout"] = TIMEOUT_SECONDS
    return fsspec.filesystem(scheme, **options)


@contextmanager
def _in_our_words(url: Url) -> Iterator[None]:
    """The libraries' own messages hold the whole URL, so none of them is passed on."""
    try:
        yield
    except _Failure:
        raise
    except Exception as error:
        # Over HTTP, fsspec wraps whatever goes wrong at the first request in this error.
        is_wrapped = url.scheme in ("http", "https") and isinstance(error, FileNotFoundError)
        raise _failure((is_wrapped and error.__cause__) or error) from None


def _failure(error: BaseException) -> _Failure:
    name, status = type(error).__name__, getattr(error, "status", None)
    if isinstance(error, ImportError):
        return _Failure("reading a URL needs the extra 'remote': install treespec-lsp[remote]")
    if status in (401, 403) or isinstance(error, PermissionError):
        return _Failure(f"access is denied ({status or 403}); check the credentials", errno.EACCES)
    if status == 404 or isinstance(error, FileNotFoundError):
        return _Failure("not found (404)", errno.ENOENT)
    if isinstance(status, int):
        return _Failure(f"the server answers with the status {status}")
    if isinstance(error, TimeoutError) or name.endswith("TimeoutError"):
        message = f"timed out: the server sent nothing for {TIMEOUT_SECONDS} seconds"
        return _Failure(message, errno.ETIMEDOUT)
    if name == "FileExpired":
        return _Failure(_CHANGED)
    if name == "NoCredentialsError":
        message = "found no credentials; for a public bucket, set FSSPEC_S3='{\"anon\": true}'"
        return _Failure(message, errno.EACCES)
    return _Failure(f"cannot read it from the server ({name})")
