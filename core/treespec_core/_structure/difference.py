"""How two structures differ: the record, and the error that carries one."""

from typing import Any, Literal, NamedTuple, TypeAlias

from treespec_core._model.keys import KeyPath, describe_place

DifferenceKind: TypeAlias = Literal[
    "type-changed",
    "leaf-vs-subtree",
    "key-added",
    "key-removed",
    "keys-reordered",
    "length-changed",
    "context-changed",
]


class Difference(NamedTuple):
    """One smallest difference between two treespecs. `str` gives its path and message.

    >>> old, new = pytree.tree_structure({"ids": [1]}), pytree.tree_structure({"ids": [1, 2]})
    >>> (change,) = pytree.treespec_diff(old, new)
    >>> change.kind, change.path, change.expected, change.actual
    ('length-changed', (MappingKey('ids'),), '1 child', '2 children')

    Attributes:
        path: The way to the node. For a key that was added or removed it ends in that key.
        kind: `"type-changed"`, `"leaf-vs-subtree"`, `"key-added"`, `"key-removed"`,
            `"keys-reordered"`, `"length-changed"` or `"context-changed"`.
        message: One line. It leaves `path` out, and includes `context_path`.
        expected: A short text for what the first spec has; `"nothing"` if it has nothing there.
        actual: The same for the second spec.
        context_path: For a changed context, the way to the value inside it. In an object
            graph that is the way through the object, such as `.layers[1].window`.
    """

    path: KeyPath
    kind: DifferenceKind
    message: str
    expected: str
    actual: str
    context_path: KeyPath = ()

    def __str__(self) -> str:
        return f"at {describe_place(self.path)}: {self.message}"


Difference.__module__ = "treespec_core"


class StructureError(ValueError):
    """Two structures do not fit. The message is one line: the path, and both sides.

    >>> pytree.tree_map(max, {"sizes": [1, 2]}, {"sizes": (3, 4)})
    Traceback (most recent call last):
    treespec_core.StructureError: the structures differ at ['sizes']: expected list, found tuple

    Attributes:
        difference: The first `Difference` that matters to the operation.
        path: Its key path.
    """

    __module__ = "treespec_core"

    def __init__(self, difference: Difference, subject: str = "the structures differ") -> None:
        super().__init__(f"{subject} {difference}")
        self.difference = difference
        self.path = difference.path
        self._subject = subject

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.difference, self._subject), vars(self)
