"""What a kind tells the C kernel about itself."""

from typing import Any, NamedTuple


class Form:
    """The sorts of node that the C kernel handles itself. Its `kernel.h` has the same numbers."""

    LIST, TUPLE, DICT, SORTED_DICT, ORDERED_DICT, NONE, NAMEDTUPLE, DATACLASS = range(8)


class Shortcut(NamedTuple):
    """What the C kernel needs to open, match and close a kind's values without calling the kind.

    Attributes:
        form: One of `Form`.
        node_kind: The kind of the nodes that opening makes.
        shared_nodes: A list's or tuple's nodes by length; for other forms the one node, if any.
        data: The fields that are children.
        meta: The fields of a dataclass that are in the context.
        takes_positions: Whether a dataclass can be given its children by position.
        takes_keywords: Whether calling a dataclass is enough to set all its fields.
    """

    form: int
    type: Any
    node_kind: object
    shared_nodes: tuple[object, ...] = ()
    data: tuple[str, ...] = ()
    meta: tuple[str, ...] = ()
    takes_positions: bool = False
    takes_keywords: bool = False
