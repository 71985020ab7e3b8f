"""What is stored beside an exported program: its weights, its constants and its sample inputs."""

import json
from typing import Any

from treespec_lsp.formats.common.archives import (
    FLAT_PROGRAM,
    MAIN_PROGRAM,
    ExportedParts,
    Weight,
)
from treespec_lsp.formats.common.columns import RootColumn
from treespec_lsp.formats.common.json_container import pick
from treespec_lsp.formats.pt2.pickles import read_pickle
from treespec_lsp.formats.pt2.zip_members import Folder
from treespec_lsp.formats.pytorch.graph_values import device_of, stored_bytes

# The pickled weights of one model are nearly always of one class, and each is a read of its own.
_MOST_PICKLED_WEIGHTS = 4


def exported_parts(folder: Folder, member: str, graph: RootColumn) -> ExportedParts:
    """`member` is the whole name of the one that holds `graph`."""
    inside = member.removeprefix(folder.top)
    tables = {}
    if inside == FLAT_PROGRAM:
        name, samples = MAIN_PROGRAM, "serialized_example_inputs.pt"
        pickled = ["serialized_state_dict.pt", "serialized_constants.pt"]
    else:
        name = inside.removeprefix("models/").removesuffix(".json")
        samples, pickled = f"data/sample_inputs/{name}.pt", []
        for kind in ("weights", "constants"):
            if f"data/{kind}/{name}.pt" in folder.members:  # One pickle, as torch 2.8 wrote them.
                pickled.append(f"data/{kind}/{name}.pt")
            else:
                table = f"data/{kind}/{name}_{kind}_config.json"
                tables[table] = _read_table(folder, table, kind)
                pickled += _first_pickled(tables[table] or [])
    pickles = {each: read_pickle(folder, each) for each in pickled}
    return ExportedParts(name, member, graph, read_pickle(folder, samples), tables, pickles)


def _first_pickled(weights: list[Weight]) -> list[str]:
    members = [weight.member for weight in weights if weight.is_pickled]
    # The other constants are not written by `torch.save`.
    tensors = [member for member in members if "_obj_" not in member]
    return tensors[:_MOST_PICKLED_WEIGHTS]


def _read_table(folder: Folder, table: str, kind: str) -> list[Weight] | None:
    try:
        rows = pick(json.loads(folder.read(table).decode()), dict, "config")
    except (ValueError, RecursionError):
        return None
    if rows is None:
        return None
    weights = []
    for name, row in rows.items():
        if file := pick(row, str, "path_name"):
            weights.append(_weight(folder, name, f"data/{kind}/{file}", row))
    return weights


def _weight(folder: Folder, name: str, member: str, row: Any) -> Weight:
    tensor, is_pickled = pick(row, dict, "tensor_meta"), bool(pick(row, bool, "use_pickle"))
    dtype = pick(tensor, int, "dtype")
    return Weight(
        name,
        member,
        is_pickled,
        device_of(tensor),
        stored_bytes=folder.members[member].file_size if member in folder.members else None,
        least_bytes=0 if is_pickled else stored_bytes(tensor),
        element_bytes=0 if is_pickled else stored_bytes({"dtype": dtype}),
    )
