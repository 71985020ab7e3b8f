"""A text that an editor holds. It is read as a walk would read the file once it is saved."""

import io

from treespec_lsp.formats.common import bare
from treespec_lsp.formats.common.records import MAX_TEXT_BYTES, Document, blocked, too_large
from treespec_lsp.formats.data.litdata import is_index_beside_chunks
from treespec_lsp.formats.dispatch import is_worth_telling, read_stream
from treespec_lsp.formats.texts import is_worth_reading, read_text
from treespec_lsp.text.json_reader import JsonReader, read_json

_HEAD = 4096


def read_buffer(
    path: str, text: str, *, is_spec: bool = False, reader: JsonReader = read_json
) -> list[Document]:
    """The document, or none if it is not ours. With `is_spec` it counts as one, however broken."""
    documents = _read(path, text, is_spec, reader)
    if not documents and is_index_beside_chunks(path):
        return list(read_stream(path, io.BytesIO(text.encode(errors="replace")), named=False))
    return documents


def _read(path: str, text: str, is_spec: bool, reader: JsonReader) -> list[Document]:
    if text.startswith("\ufeff"):
        text = " " + text[1:]  # The editor counts the mark, so offsets must not move.
    if not (is_spec or is_worth_reading(path, text[:_HEAD], named=False)):
        return []
    if len(text) > MAX_TEXT_BYTES:
        document = blocked(path, None, too_large(len(text)))
    elif is_spec:
        document = Document(path, None, text, bare.contents(text, reader(text)))
    else:
        document = read_text(path, text, reader=reader)
    return [document] if is_worth_telling(document, named=is_spec) else []
