"""Replaces a file completely or not at all."""

import os


def write_atomically(path: str, data: bytes) -> None:
    """Replace or create a file. It keeps its mode, and a link to it stays a link."""
    path = os.path.realpath(path)
    try:
        original = os.stat(path)
    except FileNotFoundError:
        original = None
    if original and not os.path.isfile(path):
        raise OSError(0, "it is not a regular file")
    temporary = os.path.join(os.path.dirname(path), f".treespec-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as stream:
            if original:
                os.chmod(temporary, original.st_mode)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, path)
    finally:
        if os.path.lexists(temporary):
            os.remove(temporary)
