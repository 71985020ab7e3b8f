"""Writes a spec in the other dialect, or refuses where torch would read another value from it."""

from treespec_core import treespec_dumps
from treespec_core._internal import (
    NODE_KEYS,
    Dialect,
    Node,
    Options,
    UnresolvedGraph,
    WireNode,
    quote,
    read_nodes,
)
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import references
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.spec import Spec

# These register their outputs without a codec, so their source need not be in sight.
_LIBRARIES = ("transformers.", "diffusers.")


class ConversionError(ValueError):
    """The message names the node and the reason."""


def convert(spec: Spec, dialect: Dialect, project: Project) -> str:
    """The text of the valid `spec` in `dialect`, on one line. Raises `ConversionError`."""
    if not isinstance(spec, LocatedSpec):
        raise ConversionError("it holds no serialized treespec, so it has no dialect to convert")
    if extra := _first_extra_key(spec):
        index, key = extra
        place = spec.contract.key_path(index) or "the root"
        raise ConversionError(
            f"the node at {place} has the extra key {quote(key)}, which would be lost; remove it"
        )
    try:
        text = treespec_dumps(spec.tree, dialect=dialect)
    except (TypeError, ValueError) as error:
        raise ConversionError(str(error)) from None
    for node, _ in references(spec, "type") if dialect != spec.dialect else ():
        reason = (
            _torch_may_misread(node, project) if dialect == "torch" else _native_may_misread(node)
        )
        if reason:
            place = spec.contract.key_path(spec.indices(node)[0]) or "the root"
            raise ConversionError(f"cannot convert {node.name} at {place}: {reason}")
    return text


def _first_extra_key(spec: LocatedSpec) -> tuple[int, str] | None:
    """The index of a node with a key that loaders ignore, and that key."""
    pending = [spec.node_value(0).data]
    for index in range(len(spec.nodes)):
        stored = pending.pop()
        if len(stored) > len(NODE_KEYS):
            return index, next(key for key in stored if key not in NODE_KEYS)
        pending += reversed(stored["children_spec"])
    return None


def _torch_may_misread(node: WireNode, project: Project) -> str | None:
    """We write a custom context as torch does by default, which a type's own codec misreads."""
    registration = project.types.lookup(node.name, "torch").registration
    if registration is None and not (_has_known_form(node) or node.name.startswith(_LIBRARIES)):
        return (
            "only its registration with torch says how its context is stored, and none was "
            "found; point source-roots, python or snapshot at it"
        )
    if registration and registration.layout == "custom":
        return (
            "torch stores its context with the type's own to_dumpable_context, "
            "so dump it from Python"
        )
    if registration and registration.layout == "json" and node.kind.has_tags:
        return (
            "its context has the form of a dataclass's, and would be rewritten as one, "
            "but torch does not have the type as a dataclass; dump it from Python"
        )
    return None


def _native_may_misread(node: WireNode) -> str | None:
    """A type's own context must not pass for a form that converts back differently."""
    if node.in_text and _has_known_form(node):
        return None
    leaf: dict[str, object] = {"type": None, "context": None, "children_spec": []}
    stored = {"type": node.name, "context": node.value, "children_spec": [leaf] * node.arity}
    if _has_known_form(read_nodes(stored, Options("native")).distinct[0]):
        return "the native dialect gives the form of its context another meaning"
    return None


def _has_known_form(node: Node) -> bool:
    """Whether the context is that of a dataclass or of a tagged object."""
    return node.kind.has_tags or isinstance(node.kind, UnresolvedGraph)
