"""LitData's `index.json`, and the `<rank>.index.json` that each worker writes."""

import os
import re

from treespec_core._internal import Steps
from treespec_lsp.contract.leaves import Encoded
from treespec_lsp.contract.program import ProgramFacts
from treespec_lsp.formats.common.bare import is_spec
from treespec_lsp.formats.common.json_container import JsonContainer, names_in, pick
from treespec_lsp.formats.common.records import FoundProgram, LeafList, Obstacle, SpecFacts
from treespec_lsp.text.lines import Span
from treespec_lsp.text.patterns import lazy_pattern

WORKER_INDEX = lazy_pattern(r"(?P<prefix>.*?)(?P<rank>\d+)[.-]index\.json", re.I)
_INDEX = lazy_pattern(r"(?:\d+[.-])?index\.json")
_CHUNK = lazy_pattern(r"chunk-\d+-\d+(?:\.[\w:]+)?\.bin")
_CHUNK_KEYS = ("filename", "chunk_bytes", "chunk_size")
_CONFIG_KEYS = ("chunk_bytes", "data_format", "item_loader")


def is_index_beside_chunks(path: str) -> bool:
    """Whether LitData would open this file as an index, whatever it holds.

    This lists the folder, which may hold thousands of indexes, so ask only about a faulty one.
    """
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
    if not isinstance(data, dict):
        return False
    config = pick(data, dict, "config") or {}
    if _lists_chunks(data):
        return True
    if spec := config.get("data_spec"):  # Other tools have a key of this name too.
        is_ours = is_spec("", spec) or not config.keys().isdisjoint(_CONFIG_KEYS)
        return is_ours or is_index_beside_chunks(container.name)
    return "data_spec" in config or (isinstance(data.get("chunks"), list) and "config" in data)


def _lists_chunks(data: object) -> bool:
    """Whether the start alone, as in a truncated file, is that of an index."""
    chunks = pick(data, list, "chunks")
    return bool(chunks and isinstance(chunks[0], dict) and "chunk_bytes" in chunks[0])


def _missing_key(container: JsonContainer) -> Steps | None:
    """Where the index lacks a key that LitData needs to read the samples."""
    data = container.root.data
    chunks = pick(data, list, "chunks")
    if not chunks:
        # A worker that got no sample lists none.
        return None if chunks == [] and WORKER_INDEX.fullmatch(container.name) else ("chunks",)
    if (config := pick(data, dict, "config")) is None:
        return ("config",)
    # Parquet's loader needs no spec, but even there the key is looked up.
    needs_spec = config.get("item_loader") == "PyTreeLoader"
    if "data_spec" not in config or (needs_spec and not config["data_spec"]):
        return "config", "data_spec"
    if not isinstance(config.get("data_format"), list):
        return "config", "data_format"
    if "compression" not in config:
        return "config", "compression"
    lacking = (
        ("chunks", number, key)
        for number, chunk in enumerate(chunks)
        for key in _CHUNK_KEYS
        if pick(chunk, object, key) is None
    )
    return next(lacking, None)


def read(container: JsonContainer) -> None:
    root = container.root
    listed = None
    if encodings := names_in(root.get("config", "data_format")):
        listed = LeafList("data-format", list(map(Encoded, encodings.names)), encodings.span)
    spec = container.spec(root.get("config", "data_spec"), "data_spec", "sample", SpecFacts(listed))
    steps = None if container.obstacles or container.json.damage else _missing_key(container)
    if steps and (_lists_chunks(root.data) or is_index_beside_chunks(container.name)):
        place = root.nearest(steps)[0]
        if steps == ("chunks",):
            message = "the index lists no chunks, so LitData cannot read those beside it"
        else:
            owner = f" for chunk {steps[1]}" if steps[0] == "chunks" else ""
            message = (
                f"the index lists chunks but has no {steps[-1]}{owner}, so LitData cannot read them"
            )
        span = place.key_span or Span(place.start, place.start + 1)
        container.obstacles.append(
            Obstacle("unreadable", message, "write the data set again", span)
        )
    if spec is None:
        if not container.obstacles and not container.json.errors:
            hint = "a Parquet index has none, and nor has that of a worker that wrote no sample"
            container.obstacles.append(Obstacle("no-spec", "this index has no data_spec", hint))
        return
    config = root.get("config") if WORKER_INDEX.fullmatch(container.name) else None
    container.add(FoundProgram("", spec, None, ProgramFacts("litdata"), worker_config=config))
