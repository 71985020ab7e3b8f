"""The names in an archive's pickled sample inputs, which torch imports before it reads a spec.

Nothing is unpickled, and only the start of the member is read, where the pickle lies.
"""

import contextlib
import re
import struct
import sys
import zipfile
from collections.abc import Iterator

from treespec_lsp.formats.common.records import PickledName
from treespec_lsp.formats.pt2.zip_members import DAMAGE, is_encrypted

_MOST_BYTES = 1 << 20
# The start of a zip entry: its signature, its method, and the sizes of its name and extra field.
_ENTRY_HEADER = struct.Struct("<4s4xH16xHH")
_GLOBAL = re.compile(rb"c([\w.]+)\n[\w.]+\n")
# Every process that loads a program has these. The last two are Python 2's names, as in protocol 2.
_ALWAYS_THERE = sys.stdlib_module_names - {"__main__"} | {"torch", "__builtin__", "copy_reg"}


def member_for(program_member: str) -> str:
    """The name of the member with the sample inputs of the program in another."""
    name = re.sub(r"^([^/]+/)?models/(.+)\.json$", r"\1data/sample_inputs/\2.pt", program_member)
    return name.replace("serialized_exported_program.json", "serialized_example_inputs.pt")


def pickled_names(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> list[PickledName]:
    """The classes and functions from outside torch and the standard library."""
    if is_encrypted(info) or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return []
    try:
        with archive.open(info) as member:
            # `torch.save` writes a zip archive whose first entry is the pickle, uncompressed.
            signature, method, *sizes = _ENTRY_HEADER.unpack(member.read(_ENTRY_HEADER.size))
            member.read(sum(sizes))
            data = member.read(_MOST_BYTES) if (signature, method) == (b"PK\3\4", 0) else b""
    except (*DAMAGE, struct.error):
        return []
    # Most samples are plain tensors, which spares us the import of pickletools.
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
