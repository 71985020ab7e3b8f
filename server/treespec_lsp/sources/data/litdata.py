"""LitData's `index.json`, and the `<rank>.index.json` that each worker writes."""

import os
import re

from treespec_lsp.contract.leaves import Encoded
from treespec_lsp.sources.common.json_container import JsonContainer, names_in, pick
from treespec_lsp.sources.common.records import Facts, LeafList, Obstacle

WORKER_INDEX = re.compile(r"(?P<prefix>.*?)(?P<rank>\d+)[.-]index\.json", re.I)
_INDEX = re.compile(r"(?:\d+[.-])?index\.json")
_CHUNK = re.compile(r"chunk-\d+-\d+(?:\.[\w:]+)?\.bin")


def is_index_beside_chunks(path: str) -> bool:
    """Whether LitData would open this file as an index, whatever it holds."""
    folder, name = os.path.split(path)
    if not _INDEX.fullmatch(name):
        return False
    try:
        with os.scandir(folder or ".") as entries:
            return any(_CHUNK.fullmatch(entry.name) for entry in entries)
    except OSError:
        return False


def recognises(container: JsonContainer) -> bool:
    data = container.root.data
    return isinstance(data, dict) and (
        "data_spec" in (pick(data, dict, "config") or ())
        or (isinstance(data.get("chunks"), list) and ("config" in data or _lists_chunks(data)))
    )


def _lists_chunks(data: object) -> bool:
    """Whether the start alone, as in a truncated file, is that of an index."""
    chunks = pick(data, list, "chunks")
    return bool(chunks and isinstance(chunks[0], dict) and "chunk_bytes" in chunks[0])


def read(container: JsonContainer) -> None:
    root = container.root
    spec = container.spec(root.get("config", "data_spec"), "data_spec", "sample")
    if spec is None:
        if not container.obstacles and not container.json.errors:
            hint = "a Parquet index has none, and nor has that of a worker that wrote no sample"
            container.obstacles.append(Obstacle("no-spec", "this index has no data_spec", hint))
        return
    listed = None
    if encodings := names_in(root.get("config", "data_format")):
        listed = LeafList("data-format", list(map(Encoded, encodings.names)), encodings.span)
    config = root.get("config") if WORKER_INDEX.fullmatch(container.name) else None
    container.add(spec, Facts(listed, worker_config=config))
