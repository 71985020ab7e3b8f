"""`treespec_dumps` and `treespec_loads`. The code for JSON is imported at their first call."""

from treespec_core._base.dialects import SERIALIZATION_PROTOCOL, Dialect
from treespec_core._structure.spec import TreeSpec


def treespec_dumps(
    treespec: TreeSpec, protocol: int | None = None, *, dialect: Dialect = "native"
) -> str:
    """Write `treespec` as JSON that `treespec_loads` reads back equal.

    >>> pytree.treespec_dumps(pytree.tree_structure([]), dialect="torch")
    '[1, {"type": "builtins.list", "context": "null", "children_spec": []}]'

    Args:
        treespec: The spec to write.
        protocol: The version of the format; the newest by default.
        dialect: `"native"`, or `"torch"` for the very bytes that torch writes.

    Raises:
        TypeError: A key or a context is not JSON data, and its type has no hooks.
        ValueError: The protocol or dialect is unknown, a class or factory has no stable name,
            or the dialect cannot hold some node. Either error names the type and its path.
    """
    from treespec_core._wire.writing import write_spec

    if protocol is not None and (type(protocol) is not int or protocol != SERIALIZATION_PROTOCOL):
        raise ValueError(f"unknown protocol {protocol!r}; the only one is {SERIALIZATION_PROTOCOL}")
    return write_spec(treespec, dialect)


def treespec_loads(data: str | bytes, *, resolve: bool = True) -> TreeSpec:
    """Read a dump in either dialect.

    >>> text = '''[1, {"type": "shop.Order", "context": "[[\\\\"total\\\\"], []]",
    ...     "children_spec": [{"type": null, "context": null, "children_spec": []}]}]'''
    >>> pytree.treespec_loads(text, resolve=False)
    TreeSpec(shop.Order(total=*))

    Args:
        data: The text of the dump, or the bytes of a file in UTF-8 or UTF-16.
        resolve: Look custom types up in the registry, and import the factories, enums and
            namedtuple classes that the text names. With `False` nothing is imported: the spec
            prints, compares, slices, diffs and dumps, and only unflattening raises.

    Raises:
        ValueError: The text is not a valid dump, or a name cannot be resolved. The message
            gives the path of the node.
    """
    from treespec_core._wire.resolving import load_spec

    return load_spec(data, resolve)
