"""What a member that `torch.save` wrote names: modules, which torch imports, and devices.

Nothing is unpickled. Of a large member only the start is read, where the pickle lies, and the end.
"""

import contextlib
import io
import re
import sys
import zipfile
from collections.abc import Iterator
from typing import IO

from treespec_lsp.formats.common.archives import PickledName, SavedPickle
from treespec_lsp.formats.pt2.zip_members import DAMAGE, ENTRY_HEADER, Folder, listed_fault

MOST_BYTES_READ_WHOLE = 1 << 16

_FIRST_BYTES = 1 << 13
_MOST_PICKLE_BYTES = 1 << 20
# The opcode that ends a pickle, and then the next record of the zip archive around it.
_PICKLE_END = re.compile(rb"\.PK(?:\x07\x08|\x03\x04|\x01\x02)")
_GLOBAL = re.compile(rb"c([\w.]+)\n[\w.]+\n")
# A storage is a persistent id: a tuple that ends with its device and its size.
_STORAGE_DEVICE = re.compile(
    rb"""(?: X.\0\0\0 | \x8c. ) ( [a-z_]+ (?: :[0-9]+ )? ) (?: q. | r.{4} | \x94 )
         (?: K. | M.. | J.{4} | \x8a.{6,9} ) t (?: q. | r.{4} | \x94 ) Q""",
    re.S | re.X,
)
_WITHOUT_DATA = {b"_rebuild_meta_tensor_no_storage": "meta", b"_reconstruct_fake_tensor": "fake"}
# Every process that loads a program has these. The last two are Python 2's names, as in protocol 2.
_ALWAYS_THERE = sys.stdlib_module_names - {"__main__"} | {"torch", "__builtin__", "copy_reg"}


def read_pickle(folder: Folder, name: str) -> SavedPickle:
    """The member is a zip archive of its own, a bare pickle, or empty."""
    info = folder.members.get(name)
    if info is None or info.file_size == 0 or listed_fault(info):
        return SavedPickle()
    try:
        with folder.archive.open(info) as member:
            if info.file_size <= MOST_BYTES_READ_WHOLE:
                whole = io.BytesIO(member.read(info.file_size + 1))
                data, is_whole = _pickle_in(whole), _is_whole(whole)
            else:
                data, seekable = _pickle_in(member), folder.open_seekable(name)
                is_whole = seekable is None or _is_whole(seekable)
    except DAMAGE:
        return SavedPickle(is_whole=False)
    devices = [device.decode() for device in _STORAGE_DEVICE.findall(data)]
    devices += [device for function, device in _WITHOUT_DATA.items() if function in data]
    return SavedPickle(_foreign_names(data), list(dict.fromkeys(devices)), is_whole)


def _pickle_in(member: IO[bytes]) -> bytes:
    """`torch.save` writes a zip archive whose first entry is the pickle, uncompressed."""
    header = member.read(ENTRY_HEADER.size).ljust(ENTRY_HEADER.size)
    signature, method, *sizes = ENTRY_HEADER.unpack(header)
    if (signature, method) != (b"PK\3\4", zipfile.ZIP_STORED):
        return b""
    member.read(sum(sizes))
    data = b""
    while len(data) < _MOST_PICKLE_BYTES:
        more = member.read(max(len(data), _FIRST_BYTES))
        data += more
        if end := _PICKLE_END.search(data):
            return data[: end.start() + 1]
        if not more:
            break
    return data


def _is_whole(member: IO[bytes]) -> bool:
    member.seek(0)
    return member.read(1) == b"\x80" or zipfile.is_zipfile(member)


def _foreign_names(data: bytes) -> list[PickledName]:
    # Most pickles hold plain tensors, which spares us the import of pickletools.
    modules = (name.decode() for name in _GLOBAL.findall(data))
    if data[:2] in (b"", b"\x80\x02") and all(map(_is_always_there, modules)):
        return []
    return [name for name in dict.fromkeys(_globals(data)) if not _is_always_there(name.module)]


def _is_always_there(module: str) -> bool:
    return module.partition(".")[0] in _ALWAYS_THERE


def _globals(data: bytes) -> Iterator[PickledName]:
    import pickletools

    # From protocol 4, the module and the name are the last two values, which may be in the memo.
    memo: dict[object, object] = {}
    last: list[object] = [None, None]
    with contextlib.suppress(ValueError):  # The pickle is damaged, or longer than what was read.
        for opcode, argument, _ in pickletools.genops(data):
            if opcode.name in ("GLOBAL", "INST"):
                yield PickledName(*str(argument).partition(" ")[::2])
            elif opcode.name == "STACK_GLOBAL" and all(isinstance(each, str) for each in last):
                yield PickledName(*map(str, last))
            if opcode.name == "MEMOIZE" or opcode.name.endswith("PUT"):
                memo[len(memo) if argument is None else argument] = last[1]
            elif opcode.name != "FRAME":
                last = [last[1], memo.get(argument) if opcode.name.endswith("GET") else argument]
