"""Stand-ins for what a file names, which print and compare without importing anything."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

from treespec_core._base.layout import Doc, printable
from treespec_core._model.containers import MappingKind, SequenceKind, draw_call, draw_opaque
from treespec_core._model.keys import GetAttrKey, KeyEntry, KeyPath, MappingKey, SequenceKey
from treespec_core._model.nodes import Attributes, Kind, Node, singleton, without_names
from treespec_core._stored import tagged


class ImportName(NamedTuple):
    """Something importable, such as a defaultdict's factory, as `module:qualname`."""

    path: str

    def __repr__(self) -> str:
        return printable(self.path.replace(":", "."))


class EnumName(NamedTuple):
    """An enum member: its class as `module:qualname`, and its name."""

    path: str
    member: str

    def __repr__(self) -> str:
        return printable(f"{self.path.rpartition(':')[2]}.{self.member}")


class UnresolvedKind(Kind):
    """A type known by name only. The context is JSON data, and says nothing of the children.

    Subclasses read more from it. Two such kinds are equal when their names are.
    """

    is_custom = True

    def __init__(self, name: str, namespace: str = "") -> None:
        super().__init__(name, printable(name))
        self.namespace = namespace

    def match(self, node: Node, value: Any) -> NoReturn:
        refuse_to_rebuild(self.type)

    def close(self, node: Node, children: list[Any]) -> NoReturn:
        refuse_to_rebuild(self.type)

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        return draw_opaque(self.label, node.context, children)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, UnresolvedKind)
            and (self.type, self.namespace) == (other.type, other.namespace)
            and isinstance(self, UnresolvedTuple) == isinstance(other, UnresolvedTuple)
        )

    def __hash__(self) -> int:
        return hash(self.type)


class UnresolvedMapping(UnresolvedKind):
    """The context holds a key for each child, as a `ModelOutput`'s does. `detail` has the keys."""

    def entries(self, node: Node) -> Sequence[Any]:
        names: Sequence[str] = node.detail
        return names

    def key(self, node: Node, position: int) -> KeyEntry:
        return MappingKey(node.detail[position])

    def names(self, node: Node) -> Sequence[Any] | None:
        return self.entries(node)

    def settings(self, node: Node) -> Any:
        return without_names(node.context, node.detail)

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        return draw_call(self.label, node.detail, children)


class UnresolvedRecord(UnresolvedMapping):
    """A dataclass or the like. In either dialect the context has the native form."""

    has_tags = True

    def settings(self, node: Node) -> Any:
        return Attributes(node.context.get("meta", {}))

    def key(self, node: Node, position: int) -> KeyEntry:
        return GetAttrKey(node.detail[position])

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        meta = node.context.get("meta", {}).items()
        settings = [(name, tagged.draw(value, [])) for name, value in meta if value is not None]
        return draw_call(self.label, node.detail, children, settings)


class UnresolvedTuple(UnresolvedKind):
    """A namedtuple or a structseq. The context is a tuple of its fields, if the file has them."""

    def __init__(self, name: str, namespace: str, is_structseq: bool) -> None:
        super().__init__(name, namespace)
        self.is_structseq = is_structseq
        self.is_custom = not is_structseq
        self.family = "structseq" if is_structseq else "namedtuple"

    def key(self, node: Node, position: int) -> KeyEntry:
        return SequenceKey(position) if node.context is None else GetAttrKey(node.context[position])

    def names(self, node: Node) -> Sequence[Any] | None:
        fields: Sequence[str] | None = node.context
        return fields

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        if node.context is None:
            return draw_opaque(self.label, None, children)
        return draw_call(self.label, node.context, children)


class UnresolvedGraph(UnresolvedKind):
    """An object stored as a tagged context. `detail` has the path to each child inside it."""

    def places(self, node: Node) -> Sequence[KeyPath] | None:
        paths: Sequence[KeyPath] = node.detail
        return paths

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        return tagged.draw(node.context, children)


class BrokenKind(UnresolvedKind):
    """A node that makes no sense as it stands. It keeps its children, for the checker."""

    is_custom = False


class _TorchSequence(SequenceKind):
    def match(self, node: Node, value: Any) -> Iterable[Any] | None:
        plain = tuple if self is TORCH_SIZE else list
        fits = type(value) in (plain, _torch_class(self.type, plain))
        return value if fits and len(value) == node.arity else None

    def close(self, node: Node, children: list[Any]) -> Any:
        # torch rebuilds a Size as a tuple too, since its leaves need not be integers.
        return tuple(children) if self is TORCH_SIZE else _torch_class(self.type, list)(children)

    def __reduce__(self) -> str:
        return "TORCH_SIZE" if self is TORCH_SIZE else "IMMUTABLE_LIST"


class _TorchMapping(MappingKind):
    def match(self, node: Node, value: Any) -> Iterable[Any] | None:
        is_own = type(value) is _torch_class(self.type, dict)
        return super().match(node, dict(value) if is_own else value)

    def build(self, node: Node, items: dict[Any, Any]) -> Any:
        return _torch_class(self.type, dict)(items)

    def __reduce__(self) -> str:
        return "IMMUTABLE_DICT"


def _torch_class(name: str, plain: type) -> Any:
    """torch's class if the program has imported it, else the built-in one that it extends."""
    module, _, attribute = name.rpartition(".")
    return getattr(sys.modules.get(module), attribute, plain)


def refuse_to_rebuild(name: object) -> NoReturn:
    raise ValueError(
        f"cannot rebuild {name!r}: the treespec was loaded with resolve=False, which leaves "
        "names unresolved"
    )


_IMMUTABLE = "torch.fx.immutable_collections.immutable"
TORCH_SIZE = _TorchSequence("torch.Size", "torch.Size", "torch.Size([", "])")
IMMUTABLE_LIST = _TorchSequence(f"{_IMMUTABLE}_list", "immutable_list", "immutable_list([", "])")
IMMUTABLE_DICT = _TorchMapping(f"{_IMMUTABLE}_dict", "immutable_dict")
TORCH_KINDS = tuple(map(singleton, (TORCH_SIZE, IMMUTABLE_LIST, IMMUTABLE_DICT)))
"""What torch has built in and this engine has not. A user's registration takes precedence."""


class NamedKeysKind(MappingKind):
    """A built-in mapping whose keys or factory are still names. It equals the kind it wraps."""

    def __init__(self, kind: MappingKind) -> None:
        super().__init__(kind.type, kind.label)
        self.kind = kind
        self.family = kind.family

    def match(self, node: Node, value: Any) -> NoReturn:
        self.close(node, [])

    def close(self, node: Node, children: list[Any]) -> NoReturn:
        parts = (node.context[0], *self.entries(node))
        refuse_to_rebuild(next(part for part in parts if isinstance(part, ImportName | EnumName)))

    def entries(self, node: Node) -> Sequence[Any]:
        return self.kind.entries(node)

    def settings(self, node: Node) -> Any:
        return self.kind.settings(node)

    def brackets(self, node: Node) -> tuple[str, str]:
        return self.kind.brackets(node)

    def __eq__(self, other: object) -> bool:
        return self.kind is getattr(other, "kind", other)

    def __hash__(self) -> int:
        return hash(self.kind)
