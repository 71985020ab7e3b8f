"""The ways in which errors print a structure, each with the reader that makes a contract of it."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from treespec_core import TreeSpec, treespec_loads
from treespec_core._internal import DICT, LEAF, LIST, TUPLE, Node, is_names
from treespec_lsp.contract.leaves import Encoded
from treespec_lsp.contract.model import Contract
from treespec_lsp.formats.common.trees import tree_of
from treespec_lsp.logs.reading import bracket_repr, torch_repr
from treespec_lsp.logs.reading.scanner import Scanner
from treespec_lsp.logs.reading.values import CLOSERS, read_key, read_value

ANY_TREE = re.compile(f"{torch_repr.START}|{bracket_repr.START}")

_TORCH_TREE = re.compile(torch_repr.START + r"|\*")
_OPENER = re.compile(r"[(\[{]")
_LITDATA_STRUCTURE = ("data_spec", "data_format", "types")


class PrintedStructure(NamedTuple):
    """One side of an error. `settings` are what the library compares beside the tree."""

    contract: Contract
    settings: Mapping[Any, Any] = {}


class Notation(NamedTuple):
    """`start` is a regular expression for how its text starts."""

    start: str
    read: Callable[[Scanner], PrintedStructure]


def _read_tree(scanner: Scanner) -> PrintedStructure:
    reader = torch_repr if scanner.peek(_TORCH_TREE) else bracket_repr
    return PrintedStructure(Contract(reader.read(scanner)))


def _read_brackets(scanner: Scanner) -> PrintedStructure:
    return PrintedStructure(Contract(bracket_repr.read(scanner)))


def _read_python(scanner: Scanner) -> PrintedStructure:
    """A tree as Python prints it. All that is no tuple, list or dict counts as a leaf."""

    def nodes(value: Any) -> Iterator[Node]:
        if isinstance(value, dict):
            yield Node(DICT, len(value), tuple(map(read_key, value)))
        elif isinstance(value, tuple | list):
            yield Node(TUPLE if isinstance(value, tuple) else LIST, len(value))
        else:
            yield LEAF
            return
        for child in value.values() if isinstance(value, dict) else value:
            yield from nodes(child)

    return PrintedStructure(
        Contract(tree_of(list(nodes(_take_value(scanner))), none_is_leaf=False))
    )


def _read_keys(scanner: Scanner) -> PrintedStructure:
    """A list of keys, or a dict of which only the keys matter."""
    return PrintedStructure(Contract(_dict_of_leaves(scanner)))


def _read_keywords(scanner: Scanner) -> PrintedStructure:
    call = [Node(TUPLE, 2), Node(TUPLE, 0)]
    return PrintedStructure(Contract(_dict_of_leaves(scanner, *call)))


def _read_litdata_config(scanner: Scanner) -> PrintedStructure:
    config = _take_value(scanner)
    if not isinstance(config, dict) or not isinstance(text := config.get("data_spec"), str):
        raise scanner.error("LitData's config has no data_spec")
    try:
        tree = treespec_loads(text, resolve=False)
    except ValueError as error:
        raise scanner.error(str(error)) from None
    encodings: Any = config.get("data_format")
    is_listed = is_names(encodings) and len(encodings) == tree.num_leaves
    contract = Contract(tree, role="sample", leaves=[*map(Encoded, encodings)] if is_listed else ())
    return PrintedStructure(
        contract, {k: v for k, v in config.items() if k not in _LITDATA_STRUCTURE}
    )


def _dict_of_leaves(scanner: Scanner, *before: Node) -> TreeSpec:
    if not isinstance(value := _take_value(scanner), list | dict):
        raise scanner.error("its keys are in no list or dict")
    keys = tuple(map(read_key, value))
    return tree_of([*before, Node(DICT, len(keys), keys), *[LEAF] * len(keys)], none_is_leaf=True)


def _take_value(scanner: Scanner) -> Any:
    if (opener := scanner.take(_OPENER)) is None:
        raise scanner.error()
    closer = CLOSERS[opener[0]]
    return read_value(opener[0] + scanner.take_until(re.compile(re.escape(closer))) + closer)


NOTATIONS = {
    "tree": Notation(rf"{ANY_TREE.pattern}|\*", _read_tree),
    "brackets": Notation(r"[*(\[{]|[\w.]+\(", _read_brackets),
    "python": Notation(_OPENER.pattern, _read_python),
    "keys": Notation(r"[\[{]", _read_keys),
    "keywords": Notation(r"\[", _read_keywords),
    "litdata": Notation(r"\{'", _read_litdata_config),
}
