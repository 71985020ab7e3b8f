"""Reads every byte of an archive against its checksums, which torch does not do from 2.8."""

import zipfile
from typing import BinaryIO

from treespec_lsp.files.progress import working_on
from treespec_lsp.formats.pt2.zip_members import DAMAGE, listed_fault, member_name

_CHUNK_BYTES = 1 << 23


def damaged_members(stream: BinaryIO) -> list[str]:
    """The archive's directory has to be sound."""
    archive = zipfile.ZipFile(stream)
    members = [info for info in archive.infolist() if not listed_fault(info)]
    damaged = []
    with working_on("reading the weights", sum(info.file_size for info in members)) as task:
        for info in members:
            try:
                with archive.open(info) as member:
                    while chunk := member.read(_CHUNK_BYTES):
                        task.done += len(chunk)
            except DAMAGE:
                damaged.append(member_name(info))
    return damaged
