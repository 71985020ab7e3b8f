"""The `_METADATA` of an Orbax checkpoint, which lists the path to each leaf."""

import json
import os
import re
from typing import Any, BinaryIO

from treespec_core._internal import DICT, LEAF, LIST, MAX_DEPTH, NONE, Node, quote
from treespec_lsp.contract.leaves import UNKNOWN, Encoded, Leaf
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Omission, ProgramFacts
from treespec_lsp.formats.common.records import (
    MAX_TEXT_BYTES,
    Document,
    FoundProgram,
    Obstacle,
    blocked,
    too_large,
    without_text,
)
from treespec_lsp.formats.common.trees import tree_of

_INDEX = re.compile(r"[0-9]{1,18}")
_SEQUENCE_KEY, _MAPPING_KEY = 1, 2
# Orbax restores any of these as any other.
_ARRAYS = ("jax.Array", "np.ndarray", "scalar")
_EMPTY = {
    "None": Node(NONE, 0),
    "Dict": Node(DICT, 0, ()),
    "NamedTuple": Node(NONE, 0),  # Without `support_rich_types`, an empty one is saved as None.
    "List": Node(LIST, 0),
    "Tuple": Node(LIST, 0),
}
_FACTS = ProgramFacts(
    "orbax", omissions=(Omission.LEAF_TYPES, Omission.CLASSES, Omission.KEY_TYPES)
)

Branch = dict[Any, Any]
"""The children of a node by index or key. Each is a branch, or the name of a value's type."""


def read(path: str, stream: BinaryIO) -> list[Document]:
    if (size := stream.seek(0, os.SEEK_END)) > MAX_TEXT_BYTES:
        return [blocked(path, None, too_large(size))]
    stream.seek(0)
    return [read_metadata(path, stream.read(size))]


def read_metadata(path: str, data: bytes) -> Document:
    try:
        nodes, leaves = _flatten(_nest(json.loads(data)))
    except (ValueError, RecursionError) as error:
        message = f"the checkpoint's metadata is damaged: {error}"
        return blocked(path, None, Obstacle("unreadable", message, "save or copy it again"))
    tree = tree_of(nodes, none_is_leaf=False)
    contract = Contract(tree, _item_name(path), leaves=leaves)
    return without_text(path, [FoundProgram("", contract, None, _FACTS)])


def _item_name(path: str) -> str:
    """A step of a `CheckpointManager` has a folder for each item, such as `params`."""
    step, item = os.path.split(os.path.dirname(os.path.abspath(path)))
    return item if os.path.isfile(os.path.join(step, "_CHECKPOINT_METADATA")) else "checkpoint"


def _nest(metadata: Any) -> Branch | str:
    """Raises `ValueError`."""
    if not isinstance(metadata, dict) or not isinstance(metadata.get("tree_metadata"), dict):
        raise ValueError("it has no object 'tree_metadata'")
    top: Branch = {}  # Its one child is the root, which may be a leaf.
    for name, entry in metadata["tree_metadata"].items():
        match entry:
            case {"key_metadata": list(steps), "value_metadata": {"value_type": str(kind)}}:
                *above, last = 0, *(_key(name, step) for step in steps)
            case _:
                raise ValueError(f"the entry {quote(name)} lacks its keys or its value's type")
        if len(above) > MAX_DEPTH:
            raise ValueError(f"the entry {quote(name)} is deeper than {MAX_DEPTH:,} levels")
        branch: Any = top
        for key in above:
            branch = branch.setdefault(key, {}) if isinstance(branch, dict) else None
        if not isinstance(branch, dict) or last in branch:
            raise ValueError(f"the entry {quote(name)} takes the place of another")
        branch[last] = kind
    root: Branch | str = top.get(0, {})
    return root


def _key(name: str, step: Any) -> int | str:
    match step:
        case {"key": str() | int() as key, "key_type": kind} if kind == _MAPPING_KEY:
            return str(key)
        case {"key": key, "key_type": kind} if kind == _SEQUENCE_KEY and _INDEX.fullmatch(str(key)):
            return int(key)
    raise ValueError(f"the entry {quote(name)} has a key that is no index and no name")


def _flatten(root: Branch | str) -> tuple[list[Node], list[Leaf]]:
    """Keys are sorted, since Orbax restores by key and their order means nothing."""
    nodes: list[Node] = []
    leaves: list[Leaf] = []
    pending: list[Branch | str] = [root]
    while pending:
        if isinstance(item := pending.pop(), dict):
            keys = sorted(item, key=lambda key: (isinstance(key, str), key))
            is_list = keys and keys == list(range(len(keys)))
            nodes.append(Node(LIST, len(keys)) if is_list else Node(DICT, len(keys), tuple(keys)))
            pending += [item[key] for key in reversed(keys)]
        elif item in _EMPTY:
            nodes.append(_EMPTY[item])
        else:
            nodes.append(LEAF)
            leaves.append(UNKNOWN if item in _ARRAYS else Encoded(item))
    return nodes, leaves
